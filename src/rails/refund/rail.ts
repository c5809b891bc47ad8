import type { Actor } from '@/core/audit'
import { addMs, DAY_MS, HOUR_MS, MINUTE_MS } from '@/core/time'
import { type Payment, PaymentStatus, Prisma, type Refund } from '@/generated/prisma/client'
import type { RefundNote } from '@/ledger/authorize/decisions'
import type { Books } from '@/ledger/books/books'
import { defineRowsNeed } from '@/ledger/books/needs'
import { defineTable } from '@/ledger/books/table'
import { PAYMENTS, TIME } from '@/ledger/books/tables'
import { capture, loadToAdjust, release } from '@/ledger/budget'
import { countsAsSpend, isOpen } from '@/ledger/payment'
import type { Rail } from '@/ledger/rail'
import { STRIPE_SETTINGS_SQL } from '../stripe/connection'

// A Stripe refund: the server makes it, and then watches it until Stripe shows how it ended.

export const refundRail: Rail = {
  isMadeByServer: true,
  stageOf: (payment) => (isMadeRefund(payment) ? 'made' : undefined),
  settingsSql: STRIPE_SETTINGS_SQL,
}

/** An open refund has one of these statuses until Stripe shows that it exists. */
export const UNCONFIRMED_STATUSES: PaymentStatus[] = ['authorized', 'submitted']
/** People are told of a refund whose outcome is still unknown after this long. */
export const UNKNOWN_REFUND_MINUTES = 5
/** A refund can fail for 30 days. */
const REFUND_WATCH_DAYS = 31

export function isUnknownRefund({ method, status }: Pick<Payment, 'method' | 'status'>): boolean {
  return method === 'stripe.refund' && UNCONFIRMED_STATUSES.includes(status)
}

export function isMadeRefund(payment: Pick<Payment, 'method' | 'status'>): boolean {
  return payment.method === 'stripe.refund' && countsAsSpend(payment) && !isUnknownRefund(payment)
}

export const REFUNDS = defineTable<Refund>(
  'refunds',
  Prisma.RefundScalarFieldEnum,
  { attempts: 'integer', lookAt: TIME },
  { key: ['id'], changing: ['attempts', 'stripeId', 'stripeStatus', 'problem', 'lookAt'] },
)

export const refundNeed = defineRowsNeed<{ id: string }>(
  'refund',
  { id: 'text' },
  [REFUNDS, 'id = r.id LIMIT 1'],
  [PAYMENTS, 'id = r.id LIMIT 1'],
)

/** A payment by `stripe.refund`, with how far it has come at Stripe. */
export interface BookedRefund {
  payment: Payment
  refund: Refund
}

/** Made with its payment, so that no crash leaves a reservation that nobody looks after. */
export function openRefund(books: Books, payment: Payment, { paymentIntent, reason }: RefundNote): void {
  const { id, organizationId } = payment
  const unsent = { attempts: 0, stripeId: null, stripeStatus: null, problem: null }
  books
    .rows(REFUNDS)
    .add({ id, organizationId, paymentIntent, reason, ...unsent, lookAt: nextCheckAt(payment, books.now) })
}

/** Loads a refund, ready to be captured or released. Undefined if the organization has no such refund. */
export async function loadRefund(books: Books, id: string): Promise<BookedRefund | undefined> {
  await books.load([refundNeed({ id })])
  const [payment, refund] = [books.payments.get(id), books.rows(REFUNDS).get(id)]
  if (!payment || !refund) return undefined
  await loadToAdjust(books, [payment])
  return { payment, refund }
}

/**
 * An open refund is looked at often, and ever less so: about 70 times in its first month, of the 500 reads that Stripe
 * allows for a transaction. One that has ended can still fail, or appear, and is looked at about ten more times. Both
 * are in case Stripe's event goes missing.
 */
export function nextCheckAt(payment: Pick<Payment, 'status' | 'createdAt'>, now: Date): Date | null {
  const ageMs = now.getTime() - payment.createdAt.getTime()
  if (isOpen(payment)) return addMs(now, Math.min(Math.max(ageMs / 4, MINUTE_MS / 2), DAY_MS))
  const leftMs = REFUND_WATCH_DAYS * DAY_MS - ageMs
  return leftMs > 0 ? addMs(now, Math.min(Math.max(ageMs, HOUR_MS), leftMs)) : null
}

/** Gives the budget back. Only for a refund that is known not to exist, or to have failed. */
export function releaseRefund(books: Books, { payment, refund }: BookedRefund, actor: Actor, cause: string): void {
  if (!countsAsSpend(payment)) return
  const wasSettled = payment.status === 'settled'
  release(books, payment, 'failed', { actor, data: { cause, wasSettled, refundId: refund.stripeId ?? undefined } })
  books.rows(REFUNDS).update(refund, { problem: cause, lookAt: nextCheckAt(payment, books.now) })
}

/** Counts a refund that exists. If it had been given up, it takes its budget again whatever is left, and is flagged. */
export function confirmRefund(
  books: Books,
  { payment, refund }: BookedRefund,
  actor: Actor,
  status: 'pending_settlement' | 'settled',
): void {
  if (payment.status === status || payment.status === 'settled') return
  const settledAt = status === 'settled' ? books.now : null
  capture(books, payment, payment.amountMicros, { actor, settledAt, data: { refundId: refund.stripeId ?? undefined } })
  books.rows(REFUNDS).update(refund, { problem: null, lookAt: nextCheckAt(payment, books.now) })
}
