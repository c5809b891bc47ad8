import { addMs, MINUTE_MS } from '@/core/time'
import { UNKNOWN_REFUND_MINUTES } from '@/rails/refund/rail'
import type { Scope } from '../agents/agent'
import { UNKNOWN_REFUNDS, UNSEEN_SQL } from '../payments/filters'

const MOST_COUNTED = 100

/** What an admin should look at. Each count stops at 100. */
export interface Unexplained {
  /** Out-of-policy transfers that nobody has marked as expected. */
  unexplainedTransfers: number
  /** Card payments that moved money without approval, and that nobody has marked as seen. */
  unapprovedPayments: number
  /** Refunds that Stripe has not shown for some minutes. */
  unknownRefunds: number
}

export async function countUnexplained({ db, organizationId }: Scope, now: Date): Promise<Unexplained> {
  const take = MOST_COUNTED
  const createdAt = { lte: addMs(now, -UNKNOWN_REFUND_MINUTES * MINUTE_MS) }
  const [unexplainedTransfers, unapproved, unknownRefunds] = await Promise.all([
    db.transfer.count({ where: { organizationId, expectedAt: null }, take }),
    db.$queryRawUnsafe<unknown[]>(
      `SELECT id FROM payments WHERE organization_id = $1 AND ${UNSEEN_SQL} LIMIT ${take}`,
      organizationId,
    ),
    db.payment.count({ where: { organizationId, ...UNKNOWN_REFUNDS, createdAt }, take }),
  ])
  return { unexplainedTransfers, unapprovedPayments: unapproved.length, unknownRefunds }
}
