import type Stripe from 'stripe'
import { z } from 'zod'
import { MICROS_PER_CENT } from '@/core/money'
import type { Payment } from '@/generated/prisma/client'
import type { Services } from '@/ledger/services'
import { stripeClient } from '../stripe/client'
import { requireStripeConnection } from '../stripe/connection'
import { stripeStatusOf, toStripeFault } from '../stripe/errors'
import { AWAITS_APPROVAL, beginAttempt, bookFailedAttempt, bookRefundUpdate, type FailedAttempt } from './progress'
import type { BookedRefund } from './rail'
import { traceOf } from './recover-refunds'
import { codeSchema, isRefundOf, listRefunds, PAYMENT_FIELD, type SeenRefund, seenRefundSchema } from './stripe-refunds'

/** Looks for the refund at Stripe, unless it is new, and sends it if it is not found and may be sent. */
export function advanceRefund(services: Services, payment: Payment, isNew = false): Promise<BookedRefund> {
  // Repeats share the attempt that is under way, which Stripe would answer with a conflict.
  const underWay = services.once('refunds-under-way', () => new Map<string, Promise<BookedRefund>>())
  const advancing =
    underWay.get(payment.id) ?? advance(services, payment, isNew).finally(() => underWay.delete(payment.id))
  underWay.set(payment.id, advancing)
  return advancing
}

/** `absent` proves nothing by itself: after a 500 a refund can appear later. */
function findAtStripe(stripe: Stripe, payment: Payment): Promise<SeenRefund | 'absent' | 'unreadable'> {
  return listRefunds(stripe, payment.resource).then(
    (refunds) => refunds.find((seen) => isRefundOf(payment, seen)) ?? 'absent',
    () => 'unreadable',
  )
}

async function advance(services: Services, payment: Payment, isNew: boolean): Promise<BookedRefund> {
  const { submit } = services.ledger
  const stripe = await stripeClient(services.settings, await requireStripeConnection(services, payment.organizationId))
  const before = isNew ? 'absent' : await findAtStripe(stripe, payment)
  if (typeof before === 'object') return submit(bookRefundUpdate(payment, before))

  const attempt = await submit(beginAttempt(payment))
  if (!attempt.maySend) return attempt
  const outcome = await sendRefund(stripe, attempt)
  if ('stripeId' in outcome) return submit(bookRefundUpdate(payment, outcome))
  if (outcome.clears !== 'all') return submit(bookFailedAttempt(payment, outcome))

  // A permanent error rules out the earlier attempts too only if Stripe's list has no such refund.
  const after = await findAtStripe(stripe, payment)
  if (typeof after === 'object') return submit(bookRefundUpdate(payment, after))
  return submit(bookFailedAttempt(payment, after === 'absent' ? outcome : { ...outcome, clears: 'itself' }))
}

const errorSchema = z.object({ rawType: z.string().optional(), code: codeSchema.nullish().catch('unreadable_code') })

/** Stripe's error codes that reject a refund permanently. After any other, the refund may still be made. */
const PERMANENT_ERROR_CODES = [
  'action_blocked',
  'amount_too_large',
  'amount_too_small',
  'balance_insufficient',
  'charge_already_refunded',
  'charge_disputed',
  'charge_expired_for_capture',
  'charge_invalid_parameter',
  'charge_not_refundable',
  'payment_intent_unexpected_state',
  'refund_disputed_payment',
]

/** One attempt. Every attempt is the same request under the same key, so Stripe carries out only one of them. */
async function sendRefund(stripe: Stripe, { payment, refund }: BookedRefund): Promise<SeenRefund | FailedAttempt> {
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
    return toFailedAttempt(error)
  }
}

function toFailedAttempt(error: unknown): FailedAttempt {
  const status = stripeStatusOf(error)
  const { rawType, code } = errorSchema.safeParse(error).data ?? {}
  const ourCode = toStripeFault(error).code
  // Whatever its status. Stripe makes the refund by itself if a person approves it there.
  if (code === AWAITS_APPROVAL) return { cause: code, clears: 'none' }
  // These come before Stripe looks at the idempotency key, or from another account than an earlier attempt went to.
  if (status === 401 || status === 403) return { cause: ourCode, clears: 'itself' }
  if (status === 404 || code === 'resource_missing') return { cause: 'resource_missing', clears: 'itself' }
  if (status === 400 || status === 402) {
    // Stripe gives no code for many invalid requests, such as an amount above what is left.
    const isFinal = code
      ? PERMANENT_ERROR_CODES.includes(code) || code.startsWith('parameter_')
      : rawType === 'invalid_request_error'
    // Had an earlier attempt been carried out, Stripe would have repeated its answer.
    if (isFinal) return { cause: code ?? 'refused_by_stripe', clears: 'all' }
    return { cause: code ?? ourCode, clears: 'none' }
  }
  // A 429 as well: the SDK repeats a request whose connection was reset, and the first may have gone through.
  return { cause: ourCode, clears: 'none' }
}
