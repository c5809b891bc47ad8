import type { Prisma } from '@/generated/prisma/client'
import { UNSHOWN_STATUSES } from '@/ledger/payment-state'
import type { Queries } from '@/platform/database'

// `closedAt` leads to the small index of open payments.
export const UNKNOWN_REFUNDS: Prisma.PaymentWhereInput = {
  closedAt: null,
  method: 'stripe.refund',
  status: { in: UNSHOWN_STATUSES },
}

export function unseenPayments(db: Queries): Prisma.PaymentWhereInput {
  return { unapprovedMicros: { gt: 0 }, AND: { unapprovedMicros: { gt: db.payment.fields.seenMicros } } }
}
