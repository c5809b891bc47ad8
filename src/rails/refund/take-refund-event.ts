import { takeRefundNews } from '@/ledger/refunds/progress'
import type { Services } from '@/ledger/services'
import { isRefundOf, seenRefundSchema } from './stripe-refunds'

/** Books the object of a `refund.*` event whose signature is good. A refund that is not this organization's is ignored. */
export async function takeRefundEvent(
  { db, ledger }: Services,
  organizationId: string,
  object: unknown,
): Promise<void> {
  const seen = seenRefundSchema.safeParse(object).data
  if (!seen?.paymentId) return
  const payment = await db.payment.findFirst({ where: { id: seen.paymentId, organizationId, method: 'stripe.refund' } })
  if (payment && isRefundOf(payment, seen)) await ledger.submit(takeRefundNews(payment, seen))
}
