import type Stripe from 'stripe'
import { z } from 'zod'
import { MICROS_PER_CENT } from '@/core/money'
import type { BookedRefund } from '@/ledger/refunds/open-refund'
import type { Setback } from '@/ledger/refunds/progress'
import { stripeStatusOf, toStripeFault } from '../stripe/errors'
import { traceOf } from './recover-refunds'
import { codeSchema, PAYMENT_FIELD, type SeenRefund, seenRefundSchema } from './stripe-refunds'

const errorSchema = z.object({ rawType: z.string().optional(), code: codeSchema.optional().catch(undefined) })

/** One attempt. Every attempt is the same request under the same key, so Stripe carries out only one of them. */
export async function sendRefund(stripe: Stripe, { payment, refund }: BookedRefund): Promise<SeenRefund | Setback> {
  const params = {
    charge: payment.resource,
    amount: Number(payment.amountMicros / MICROS_PER_CENT),
    reason: (refund.reason ?? undefined) as Stripe.RefundCreateParams.Reason | undefined,
    metadata: { [PAYMENT_FIELD]: payment.id, ...traceOf(payment) },
  }
  try {
    // Parsed, since the SDK returns a 500 whose body has no `error` as a success.
    return seenRefundSchema.parse(await stripe.refunds.create(params, { idempotencyKey: payment.id }))
  } catch (error) {
    return toSetback(error)
  }
}

function toSetback(error: unknown): Setback {
  const status = stripeStatusOf(error)
  const { rawType, code } = errorSchema.safeParse(error).data ?? {}
  const ourCode = toStripeFault(error).code
  // These come before Stripe looks at the idempotency key, or from another account than an earlier attempt went to.
  if (status === 401 || status === 403) return { cause: ourCode, clears: 'itself' }
  if (status === 404 || code === 'resource_missing') return { cause: 'resource_missing', clears: 'itself' }
  // Had an earlier attempt been carried out, Stripe would have repeated its answer.
  const isRefusal = (status === 400 || status === 402) && rawType !== 'idempotency_error' && code !== 'rate_limit'
  if (isRefusal) return { cause: code ?? 'refused_by_stripe', clears: 'all' }
  // A 429 as well: the SDK repeats a request whose connection was reset, and the first may have gone through.
  return { cause: ourCode, clears: 'none' }
}
