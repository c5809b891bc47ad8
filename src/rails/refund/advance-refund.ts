import type Stripe from 'stripe'
import type { Payment } from '@/generated/prisma/client'
import type { BookedRefund } from '@/ledger/refunds/open-refund'
import { beginAttempt, takeRefundNews, takeSetback } from '@/ledger/refunds/progress'
import type { Services } from '@/ledger/services'
import { stripeClient } from '../stripe/client'
import { requireStripeConnection } from '../stripe/connection'
import { sendRefund } from './send-refund'
import { isRefundOf, listRefunds, type SeenRefund } from './stripe-refunds'

/** Takes a refund as far as it can go now: it looks for it at Stripe, unless it is new, and else sends it if it may. */
export function advanceRefund(services: Services, payment: Payment, isNew = false): Promise<BookedRefund> {
  // Repeats share the attempt that is under way, which Stripe would answer with a conflict.
  const underWay = services.once('refunds-under-way', () => new Map<string, Promise<BookedRefund>>())
  const advancing =
    underWay.get(payment.id) ?? advance(services, payment, isNew).finally(() => underWay.delete(payment.id))
  underWay.set(payment.id, advancing)
  return advancing
}

/** `absent` proves nothing by itself: after a 500 a refund can appear later. */
function look(stripe: Stripe, payment: Payment): Promise<SeenRefund | 'absent' | 'unreadable'> {
  return listRefunds(stripe, payment.resource).then(
    (refunds) => refunds.find((seen) => isRefundOf(payment, seen)) ?? 'absent',
    () => 'unreadable',
  )
}

async function advance(services: Services, payment: Payment, isNew: boolean): Promise<BookedRefund> {
  const { submit } = services.ledger
  const stripe = await stripeClient(services.settings, await requireStripeConnection(services, payment.organizationId))
  const before = isNew ? 'absent' : await look(stripe, payment)
  if (typeof before === 'object') return submit(takeRefundNews(payment, before))

  const attempt = await submit(beginAttempt(payment))
  if (!attempt.maySend) return attempt
  const outcome = await sendRefund(stripe, attempt)
  if ('stripeId' in outcome) return submit(takeRefundNews(payment, outcome))
  if (outcome.clears !== 'all') return submit(takeSetback(payment, outcome))

  // A refusal speaks for other attempts too only if Stripe's list agrees.
  const after = await look(stripe, payment)
  if (typeof after === 'object') return submit(takeRefundNews(payment, after))
  return submit(takeSetback(payment, after === 'absent' ? outcome : { ...outcome, clears: 'itself' }))
}
