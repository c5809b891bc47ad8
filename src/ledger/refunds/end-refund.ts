import type { Actor } from '@/core/audit'
import { auditPayment } from '../audit-payment'
import type { Books } from '../books/books'
import { alertOnBudgets } from '../notices/budget-alerts'
import { countsAsSpend } from '../payment-state'
import { rebook } from '../rebook'
import { partsOf } from '../spent'
import { type BookedRefund, nextLook } from './open-refund'

/** Gives the budget back. Only for a refund that is known not to exist, or to have failed. */
export function releaseRefund(books: Books, { payment, refund }: BookedRefund, actor: Actor, cause: string): void {
  if (!countsAsSpend(payment)) return
  const wasSettled = payment.status === 'settled'
  rebook(books, payment, { status: 'failed', closedAt: books.now, settledAt: null })
  books.refunds.update(refund, { problem: cause, lookAt: nextLook(payment, books.now) })
  auditPayment(books, 'payment.failed', actor, payment, { cause, wasSettled, refundId: refund.stripeId ?? undefined })
}

/** Counts a refund that exists. If it had been given up, it takes its budget again whatever is left, and is flagged. */
export async function confirmRefund(
  books: Books,
  { payment, refund }: BookedRefund,
  actor: Actor,
  status: 'pending_settlement' | 'settled',
): Promise<void> {
  if (payment.status === status || payment.status === 'settled') return
  const wasReleased = !countsAsSpend(payment)
  const settledAfterRelease = wasReleased || payment.settledAfterRelease
  const endedAt = status === 'settled' ? books.now : null
  rebook(books, payment, { status, closedAt: endedAt, settledAt: endedAt, settledAfterRelease })
  books.refunds.update(refund, { problem: null, lookAt: nextLook(payment, books.now) })
  const data = { refundId: refund.stripeId ?? undefined, settledAfterRelease }
  auditPayment(books, status === 'settled' ? 'payment.settled' : 'payment.pending', actor, payment, data)
  if (!wasReleased) return
  books.notify(payment.id, { kind: 'late_settlement', paymentId: payment.id })
  await books.settings.loadAgents([payment.agentId])
  for (const part of partsOf(payment)) alertOnBudgets(books, part)
}
