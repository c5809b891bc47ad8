import type { Hex } from '@/chains/networks'
import { loadPayments } from '@/ledger/budget'
import type { Services } from '@/ledger/services'
import type { Queries } from '@/platform/database'
import { releasePayment } from './end-payment'
import { holdCursor, markBlocks } from './move-cursors'
import { type Block, EFFECTS_PER_TRANSACTION } from './news'
import type { Watched } from './wallets'

export interface DuePayment {
  id: string
  reference: Hex
  validBefore: Date
  /** Or when its nonce was spent, if that was earlier: a restore had lost the first payment of its key. */
  createdAt: Date
}

/** When the first of each wallet's open payments runs out, by the wallet's id. */
export async function findFirstDeadlines(db: Queries, network: string): Promise<Map<string, Date>> {
  const rows = await db.$queryRaw<{ id: string; deadline: Date }[]>`
    SELECT w.id, p.valid_before AS deadline FROM wallets w, LATERAL (
      SELECT valid_before FROM payments
      WHERE organization_id = w.organization_id AND wallet_address = w.address AND network = w.network AND closed_at IS NULL
      ORDER BY valid_before LIMIT 1) p
    WHERE w.network = ${network}`
  return new Map(rows.map(({ id, deadline }) => [id, deadline]))
}

/** A page of the open payments that neither this block nor a later one can take. */
export function findDue(db: Queries, wallet: Watched, block: Block, after?: DuePayment): Promise<DuePayment[]> {
  const from = after?.validBefore ?? new Date(0)
  return db.$queryRaw<DuePayment[]>`
    SELECT id, reference, valid_before AS "validBefore",
      least(created_at, (SELECT min(spent_at) FROM transfers t WHERE t.reference = p.reference AND t.wallet_address = p.wallet_address)) AS "createdAt"
    FROM payments p
    WHERE organization_id = ${wallet.organizationId} AND wallet_address = ${wallet.address} AND network = ${wallet.network}
      AND closed_at IS NULL AND valid_before BETWEEN ${from} AND ${block.time} AND (valid_before > ${from} OR id > ${after?.id ?? ''})
    ORDER BY valid_before, id LIMIT ${EFFECTS_PER_TRANSACTION}`
}

/** Gives back the budget of due payments whose nonces were unused at this block, if it is still the wallet's cursor. */
export async function releaseUnused({ ledger }: Services, wallet: Watched, block: Block, ids: string[]): Promise<void> {
  if (ids.length === 0) return
  await ledger.record(wallet.organizationId, async (tx) => {
    if (!(await holdCursor(tx.db, wallet.id, block))) return
    for (const payment of await loadPayments(tx.books, ids))
      releasePayment(tx.books, payment, { cause: 'lapsed', blockNumber: block.number })
    await markBlocks(tx.db, wallet.id, [block], tx.now)
  })
}
