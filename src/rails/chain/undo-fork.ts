import type { Hex } from '@/chains/networks'
import { monthOf } from '@/core/month'
import { loadPayments } from '@/ledger/budget'
import type { LedgerTx } from '@/ledger/ledger'
import { undoTransfers } from '@/ledger/out-of-policy'
import type { Services } from '@/ledger/services'
import { undoReverts } from '../mpp/settle'
import { reopenPayment } from './end-payment'
import { holdCursor } from './move-cursors'
import { type BlockId, EFFECTS_PER_TRANSACTION } from './news'
import type { Followed } from './wallets'

/** The last marked block that a reorg left. It has no hash where the reorg left none, and the wallet starts over. */
export interface Fork {
  number: bigint
  hash?: Hex
  time?: Date
  /** The wallet's balance there, if the node still knows it. */
  balanceMicros?: bigint
}

/** Undoes all that a wallet's books hold from blocks after the fork, newest first, and takes its cursor back with it. */
export async function undoFork({ ledger }: Services, wallet: Followed, fork: Fork): Promise<void> {
  let cursor: BlockId | undefined = wallet.position.cursor
  while (cursor) {
    const from: BlockId = cursor
    cursor = await ledger.record(wallet.organizationId, async (tx) => {
      if (!(await holdCursor(tx.db, wallet.id, from))) return undefined
      const stop = await findStop(tx, wallet, fork)
      await undoAfter(tx, wallet, stop ?? fork)
      await undoReadings(tx, wallet, stop ?? fork)
      return stop
    })
  }
}

function effectsAfter({ organizationId, network, address }: Followed, number: bigint): object {
  return { organizationId, network, walletAddress: address, blockNumber: { gt: number } }
}

/** A mark on the way back, where there is more to undo than one transaction should take. */
async function findStop({ db }: LedgerTx, wallet: Followed, fork: Fork): Promise<BlockId | undefined> {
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

async function undoAfter(tx: LedgerTx, wallet: Followed, { number, hash, balanceMicros }: Fork): Promise<void> {
  const where = effectsAfter(wallet, number)
  const ids = (await tx.db.payment.findMany({ where, select: { id: true } })).map(({ id }) => id)
  const payments = await loadPayments(tx.books, ids)
  for (const payment of payments) if (!payment.feeOfId) reopenPayment(tx.books, payment)
  const fees = payments.filter(({ feeOfId }) => feeOfId)
  await undoReverts(tx, fees)
  await undoTransfers(tx, await tx.db.transfer.findMany({ where }), 'reorg')
  await tx.db.blockMark.deleteMany({ where: { walletId: wallet.id, number: { gt: number } } })

  // Logs from before the fork that were never checked against a balance are still owed that check.
  const { checked } = wallet.position
  const owed = hash !== undefined && checked !== undefined && checked.number < number
  const micros = owed || !hash ? null : (balanceMicros?.toString() ?? (await workBack(tx, wallet, number)))
  const check = owed ? {} : { checkedBlock: micros === null ? null : number, checkedMicros: micros }
  const cursor = { cursorBlock: hash ? number : null, cursorHash: hash ?? null }
  await tx.db.wallet.update({
    where: { id: wallet.id },
    data: { ...cursor, ...check, loggedMicros: micros, balanceMicros: null, balanceAt: null },
  })
  await tx.db.$executeRaw`UPDATE wallets SET asset_balances = NULL WHERE id = ${wallet.id}`
}

/** The balance at a block by the checked logs after it, so that the check goes on unbroken where no node has that state. */
async function workBack({ db }: LedgerTx, { id }: Followed, number: bigint): Promise<string | null> {
  const [row] = await db.$queryRaw<{ micros: string }[]>`
    SELECT (checked_micros - (SELECT coalesce(sum(in_micros - out_micros), 0) FROM wallet_flows
      WHERE wallet_id = w.id AND block_number > ${number} AND block_number <= w.checked_block))::text AS micros
    FROM wallets w WHERE id = ${id} AND checked_block >= ${number}
      AND EXISTS (SELECT FROM wallet_balances WHERE wallet_id = w.id AND block_number <= ${number} AND micros IS NOT NULL)`
  return row?.micros ?? null
}

async function undoReadings(
  { db }: LedgerTx,
  wallet: Followed,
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
