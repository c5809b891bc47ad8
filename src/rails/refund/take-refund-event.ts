import type { Services } from '@/ledger/services'
import { bookRefundUpdate } from './progress'
import { recoverOne } from './recover-refunds'
import { isRefundOf, seenRefundSchema } from './stripe-refunds'

/** Books the object of a `refund.*` event whose signature is good. A refund that is not this organization's is ignored. */
export async function takeRefundEvent(services: Services, organizationId: string, object: unknown): Promise<void> {
  const { db, ledger } = services
  const seen = seenRefundSchema.safeParse(object).data
  if (!seen?.paymentId) return
  const payment = await db.payment.findFirst({ where: { id: seen.paymentId, organizationId, method: 'stripe.refund' } })
  // A restore may have lost it, and Stripe made it only after the catching up: when a person approved it there, say.
  if (!payment) return recoverOne(services, organizationId, object)
  if (isRefundOf(payment, seen)) await ledger.submit(bookRefundUpdate(payment, seen))
}
