import type { Address, Hex, NetworkId } from '@/chains/networks'
import { addMs, SECOND_MS, startOf } from '@/core/time'
import type { Prisma, Wallet } from '@/generated/prisma/client'
import type { Services } from '@/ledger/services'
import type { Queries } from '@/platform/database'
import type { BlockId } from './events'

/** How far a wallet has been indexed and reconciled. */
export interface Position {
  cursor: BlockId
  /** The balance that the logs add up to at the cursor. Missing if it is unknown, or if logs are missing. */
  loggedMicros?: bigint
  /** The last reconciled block, at which the logs added up to the chain's balance. */
  checked?: { number: bigint; micros: bigint }
}

export interface WatchedWallet extends Omit<Wallet, 'network' | 'address'> {
  network: NetworkId
  address: Address
  /** Missing until the indexer has found its first block. */
  position?: Position
}

export interface WalletWithCursor extends WatchedWallet {
  position: Position
}

/** A head block is a little older than the chain's clock, so a measured offset can be too low by this much. */
const OFFSET_ERROR_MS = 2 * SECOND_MS

export async function loadWallets(db: Queries, network: NetworkId, ids?: string[]): Promise<WatchedWallet[]> {
  const rows = await db.wallet.findMany({ where: { network, id: ids && { in: ids } }, orderBy: { id: 'asc' } })
  return rows.map((row) => ({ ...row, network, address: row.address as Address, position: positionOf(row) }))
}

/** Whether a wallet of the network has an open payment, or has yet to be given its first block. */
export async function hasUrgentWork(db: Queries, network: NetworkId): Promise<boolean> {
  const rows = await db.$queryRaw<unknown[]>`
    SELECT w.id FROM wallets w LEFT JOIN LATERAL (
      SELECT true AS is_open FROM payments
      WHERE organization_id = w.organization_id AND wallet_address = w.address AND network = w.network AND closed_at IS NULL
      ORDER BY valid_before LIMIT 1) p ON true
    WHERE w.network = ${network} AND (w.cursor_block IS NULL OR p.is_open) LIMIT 1`
  return rows.length > 0
}

function positionOf({
  cursorBlock,
  cursorHash,
  loggedMicros,
  checkedBlock,
  checkedMicros,
}: Wallet): Position | undefined {
  if (cursorBlock === null) return undefined
  const toMicros = (decimal: Prisma.Decimal): bigint => BigInt(decimal.toFixed())
  return {
    cursor: { number: cursorBlock, hash: cursorHash as Hex },
    loggedMicros: loggedMicros ? toMicros(loggedMicros) : undefined,
    checked:
      checkedBlock !== null && checkedMicros ? { number: checkedBlock, micros: toMicros(checkedMicros) } : undefined,
  }
}

/** By wallet id, the last block of an earlier watch of the same address, where that lies between these two. */
export async function findEarlierWatchEnds(
  db: Queries,
  wallets: WatchedWallet[],
  after: bigint,
  through: bigint,
): Promise<Map<string, bigint>> {
  const rows = await db.$queryRaw<{ id: string; number: bigint }[]>`
    SELECT w.id, max(b.block_number) AS number FROM wallets w JOIN wallet_balances b USING (organization_id, address, network)
    WHERE w.id = ANY(${wallets.map(({ id }) => id)}::text[]) AND b.block_number > ${after} AND b.block_number <= ${through}
    GROUP BY w.id`
  return new Map(rows.map(({ id, number }) => [id, number]))
}

export function hasCursor(wallet: WatchedWallet): wallet is WalletWithCursor {
  return wallet.position !== undefined
}

/** Whether the logs after the last reconciled block do not add up to the balance, so a node has omitted some. */
export function hasMissingLogs({ checked, loggedMicros }: Position): boolean {
  return checked !== undefined && loggedMicros === undefined
}

/** Whether a block's time is after the wallet was retired. Uses the larger offset, in case the clock jumped. */
export function isPastRetirement(
  { retiredAt, clockOffsetMs }: WatchedWallet,
  blockTime: Date,
  offsetNowMs: number,
): boolean {
  const offsetMs = Math.max(Number(clockOffsetMs), offsetNowMs) + OFFSET_ERROR_MS
  return retiredAt !== null && blockTime > addMs(retiredAt, offsetMs)
}

/** Whether the organization was responsible for the wallet at a block's time. In doubt, it was. */
export function wasWatchedAt(wallet: WatchedWallet, blockTime: Date, offsetNowMs: number): boolean {
  const since = startOf(addMs(wallet.registeredAt, Number(wallet.clockOffsetMs)), SECOND_MS)
  return blockTime >= since && !isPastRetirement(wallet, blockTime, offsetNowMs)
}

/** Deletes a retired wallet, unless it was registered again or has an open payment. */
export async function deleteRetiredWallet({ ledger }: Services, wallet: WatchedWallet): Promise<void> {
  const { id, organizationId, network, address, retiredAt } = wallet
  await ledger.record(organizationId, async ({ db }) => {
    const open = { organizationId, network, walletAddress: address, closedAt: null }
    if (await db.payment.findFirst({ where: open, select: { id: true } })) return
    await db.wallet.deleteMany({ where: { id, retiredAt } })
  })
}
