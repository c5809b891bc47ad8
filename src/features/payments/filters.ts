import type { Prisma } from '@/generated/prisma/client'
import { UNCONFIRMED_STATUSES } from '@/rails/refund/rail'

// `closedAt` leads to the small index of open payments.
export const UNKNOWN_REFUNDS: Prisma.PaymentWhereInput = {
  closedAt: null,
  method: 'stripe.refund',
  status: { in: UNCONFIRMED_STATUSES },
}

// Spelt as `payments_unapproved_idx` has it.
export const UNAPPROVED_SQL = `flags ? 'unapprovedMicros'`
export const UNSEEN_SQL = `${UNAPPROVED_SQL} AND (flags ->> 'unapprovedMicros')::bigint > coalesce((flags ->> 'seenMicros')::bigint, 0)`
