import type { Hex } from '@/chains/networks'
import { loadPayments } from '@/ledger/budget'
import type { Services } from '@/ledger/services'
import type { Queries } from '@/platform/database'
import { lockCursor, markBlocks } from './cursors'
import { releasePayment } from './end-payment'
import { type Block, EFFECTS_PER_TRANSACTION } from './events'
import type { WatchedWallet } from './wallets'

export interface ExpiredPayment {
  id: string
  reference: Hex
  validBefore: Date
  /** When the payment was allowed, or when its nonce was spent if earlier (a restore lost the original payment). */
  createdAt: Date
}

/** By wallet id, the earliest expiry among the wallet's open payments. */
export async function findEarliestExpiries(db: Queries, network: string): Promise<Map<string, Date>> {
  const rows = await db.$queryRaw<{ id: string; deadline: Date }[]>`
    SELECT w.id, p.valid_before AS deadline FROM wallets w, LATERAL (
      SELECT valid_before FROM payments
      WHERE organization_id = w.organization_id AND wallet_address = w.address AND network = w.network AND closed_at IS NULL
      ORDER BY valid_before LIMIT 1) p
    WHERE w.network = ${network}`
  return new Map(rows.map(({ id, deadline }) => [id, deadline]))
}

/** A page of a wallet's open payments that have expired by this block's time. */
export function findExpired(
  db: Queries,
  wallet: WatchedWallet,
  block: Block,
  after?: ExpiredPayment,
): Promise<ExpiredPayment[]> {
  const from = after?.validBefore ?? new Date(0)
  return db.$queryRaw<ExpiredPayment[]>`
    SELECT id, reference, valid_before AS "validBefore",
      least(created_at, (SELECT min(spent_at) FROM transfers t WHERE t.reference = p.reference AND t.wallet_address = p.wallet_address)) AS "createdAt"
    FROM payments p
    WHERE organization_id = ${wallet.organizationId} AND wallet_address = ${wallet.address} AND network = ${wallet.network}
      AND closed_at IS NULL AND valid_before BETWEEN ${from} AND ${block.time} AND (valid_before > ${from} OR id > ${after?.id ?? ''})
    ORDER BY valid_before, id LIMIT ${EFFECTS_PER_TRANSACTION}`
}

/** Releases payments that were proved unused at `block`. Does nothing unless the wallet's cursor is still there. */
export async function releaseUnused(
  { ledger }: Services,
  wallet: WatchedWallet,
  block: Block,
  ids: string[],
): Promise<void> {
  if (ids.length === 0) return
  await ledger.record(wallet.organizationId, async (tx) => {
    if (!(await lockCursor(tx.db, wallet.id, block))) return
    for (const payment of await loadPayments(tx.books, ids))
      releasePayment(tx.books, payment, { cause: 'lapsed', blockNumber: block.number })
    await markBlocks(tx.db, wallet.id, [block], tx.now)
  })
}
