import type { Hex } from '@/chains/networks'
import { monthOf } from '@/core/month'
import { loadPayments } from '@/ledger/budget'
import type { LedgerTx } from '@/ledger/ledger'
import { undoTransfers } from '@/ledger/out-of-policy'
import type { Services } from '@/ledger/services'
import { undoReverts } from '../mpp/settle'
import { lockCursor } from './cursors'
import { reopenPayment } from './end-payment'
import { type BlockId, EFFECTS_PER_TRANSACTION } from './events'
import type { WalletWithCursor } from './wallets'

/** The last block mark that survived a reorg. If none did, there is no hash, and the wallet is indexed anew. */
export interface Fork {
  number: bigint
  hash?: Hex
  time?: Date
  /** The wallet's balance there, if the node still knows it. */
  balanceMicros?: bigint
}

/** Undoes everything booked for a wallet after the fork, newest first, and moves its cursor back to the fork. */
export async function rollBackToFork({ ledger }: Services, wallet: WalletWithCursor, fork: Fork): Promise<void> {
  let cursor: BlockId | undefined = wallet.position.cursor
  while (cursor) {
    const from: BlockId = cursor
    cursor = await ledger.record(wallet.organizationId, async (tx) => {
      if (!(await lockCursor(tx.db, wallet.id, from))) return undefined
      const stop = await findStop(tx, wallet, fork)
      await undoAfter(tx, wallet, stop ?? fork)
      await undoBalances(tx, wallet, stop ?? fork)
      return stop
    })
  }
}

function effectsAfter({ organizationId, network, address }: WalletWithCursor, number: bigint): object {
  return { organizationId, network, walletAddress: address, blockNumber: { gt: number } }
}

/** A block mark to stop at on the way back, if there is too much to undo in one database transaction. */
async function findStop({ db }: LedgerTx, wallet: WalletWithCursor, fork: Fork): Promise<BlockId | undefined> {
  const query = {
    where: effectsAfter(wallet, fork.number),
    orderBy: { blockNumber: 'desc' },
    skip: EFFECTS_PER_TRANSACTION,
    select: { blockNumber: true },
  } as const
  const payment = (await db.payment.findFirst(query))?.blockNumber ?? 0n
  const transfer = (await db.transfer.findFirst(query))?.blockNumber ?? 0n
  const where = { walletId: wallet.id, number: { gt: fork.number, lt: payment > transfer ? payment : transfer } }
  const mark = await db.blockMark.findFirst({ where, orderBy: { number: 'desc' } })
  return mark ? { number: mark.number, hash: mark.hash as Hex } : undefined
}

async function undoAfter(tx: LedgerTx, wallet: WalletWithCursor, { number, hash, balanceMicros }: Fork): Promise<void> {
  const where = effectsAfter(wallet, number)
  const ids = (await tx.db.payment.findMany({ where, select: { id: true } })).map(({ id }) => id)
  const payments = await loadPayments(tx.books, ids)
  for (const payment of payments) if (!payment.feeOfId) reopenPayment(tx.books, payment)
  const fees = payments.filter(({ feeOfId }) => feeOfId)
  await undoReverts(tx, fees)
  await undoTransfers(tx, await tx.db.transfer.findMany({ where }), 'reorg')
  await tx.db.blockMark.deleteMany({ where: { walletId: wallet.id, number: { gt: number } } })

  // Logs from before the fork that were never reconciled with a balance must still be reconciled later.
  const { checked } = wallet.position
  const isUnreconciled = hash !== undefined && checked !== undefined && checked.number < number
  const micros =
    isUnreconciled || !hash ? null : (balanceMicros?.toString() ?? (await deriveBalanceAt(tx, wallet, number)))
  const check = isUnreconciled ? {} : { checkedBlock: micros === null ? null : number, checkedMicros: micros }
  const cursor = { cursorBlock: hash ? number : null, cursorHash: hash ?? null }
  await tx.db.wallet.update({
    where: { id: wallet.id },
    data: { ...cursor, ...check, loggedMicros: micros, balanceMicros: null, balanceAt: null },
  })
  await tx.db.$executeRaw`UPDATE wallets SET asset_balances = NULL WHERE id = ${wallet.id}`
}

/** Derives the balance at a block from the reconciled flows after it, for when no node has that state. */
async function deriveBalanceAt({ db }: LedgerTx, { id }: WalletWithCursor, number: bigint): Promise<string | null> {
  const [row] = await db.$queryRaw<{ micros: string }[]>`
    SELECT (checked_micros - (SELECT coalesce(sum(in_micros - out_micros), 0) FROM wallet_flows
      WHERE wallet_id = w.id AND block_number > ${number} AND block_number <= w.checked_block))::text AS micros
    FROM wallets w WHERE id = ${id} AND checked_block >= ${number}
      AND EXISTS (SELECT FROM wallet_balances WHERE wallet_id = w.id AND block_number <= ${number} AND micros IS NOT NULL)`
  return row?.micros ?? null
}

async function undoBalances(
  { db }: LedgerTx,
  wallet: WalletWithCursor,
  { number, hash, time, balanceMicros }: Fork,
): Promise<void> {
  const { id: walletId, organizationId, network, address } = wallet
  // A wallet that starts over reads all its blocks again.
  const kept = hash ? number : -1n
  const where = { walletId, blockNumber: { gt: kept } }
  await db.walletFlow.deleteMany({ where })
  await db.walletBalance.deleteMany({ where })
  await db.wallet.updateMany({ where: { id: walletId, foldedBlock: { gt: kept } }, data: { foldedBlock: kept } })
  if (!time) return

  // On the new chain, the fork can be the last block of its month.
  const key = { walletId, month: monthOf(time), isOpening: false }
  const was = await db.walletBalance.findFirst({ where: { walletId, blockNumber: number, micros: { not: null } } })
  const reading = { blockNumber: number, blockTime: time, micros: balanceMicros?.toString() ?? was?.micros ?? null }
  await db.walletBalance.upsert({
    where: { walletId_month_isOpening: key },
    create: { ...key, organizationId, network, address, ...reading },
    update: reading,
  })
}
