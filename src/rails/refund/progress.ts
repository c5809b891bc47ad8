import { type Actor, STRIPE, SYSTEM } from '@/core/audit'
import { systemCaller } from '@/core/caller'
import { fault, notFound } from '@/core/errors'
import { addMs, HOUR_MS, MINUTE_MS } from '@/core/time'
import type { Payment, Refund } from '@/generated/prisma/client'
import type { Books } from '@/ledger/books/books'
import { auditPayment } from '@/ledger/budget'
import type { Command } from '@/ledger/command'
import {
  type BookedRefund,
  confirmRefund,
  isUnknownRefund,
  loadRefund,
  nextCheckAt,
  refundNeed,
  REFUNDS,
  releaseRefund,
  UNKNOWN_REFUND_MINUTES,
} from './rail'

/** Stripe keeps an idempotency key for 24 hours. The rest is for clocks that differ and requests under way. */
const REFUND_SENDING_HOURS = 23

export type RefundName = Pick<Payment, 'id' | 'organizationId' | 'agentId'>

/** Stripe's code for a refund that waits for a second person's approval in Stripe. */
export const AWAITS_APPROVAL = 'approval_required'

/** Whether the refund awaits approval in Stripe. It is not resent meanwhile, which could open a second request. */
export function awaitsApprovalAtStripe({ problem }: Pick<Refund, 'problem'>): boolean {
  return problem === AWAITS_APPROVAL
}

/** Its result is the refund as this step left it. */
function onRefund<More extends object>(
  { id, organizationId, agentId }: RefundName,
  apply: (books: Books, booked: BookedRefund) => More | void,
): Command<BookedRefund & Partial<More>> {
  return {
    caller: systemCaller({ organizationId, agentId }),
    needs: () => [refundNeed({ id })],
    async run(books) {
      const booked = await loadRefund(books, id)
      if (!booked) throw new Error(`Payment ${id} is not a refund`)
      const more: Partial<More> = apply(books, booked) ?? {}
      return { ...more, payment: { ...booked.payment }, refund: { ...booked.refund } }
    },
  }
}

function findReasonNotToSend(books: Books, { agentId, payTo, createdAt }: Payment): string | undefined {
  const { frozen, blockedPayees } = books.settings.of(agentId)
  if (books.now >= addMs(createdAt, REFUND_SENDING_HOURS * HOUR_MS)) return 'too_old_to_send'
  if (frozen) return 'frozen'
  return payTo && blockedPayees.has(payTo) ? 'pay_to_denied' : undefined
}

/** Asks whether a refund may be sent now. The attempt is on record before it is made, so no crash can hide it. */
export function beginAttempt(name: RefundName): Command<BookedRefund & { maySend?: boolean }> {
  return onRefund(name, (books, booked) => {
    const { payment, refund } = booked
    if (!isUnknownRefund(payment) || awaitsApprovalAtStripe(refund)) return { maySend: false }
    const reason = findReasonNotToSend(books, payment)
    if (!reason) {
      if (refund.attempts === 0) auditPayment(books, 'payment.sent', SYSTEM, payment)
      books.payments.update(payment, { status: 'submitted' })
      books.rows(REFUNDS).update(refund, { attempts: refund.attempts + 1 })
    } else if (refund.attempts === 0) releaseRefund(books, booked, SYSTEM, reason)
    else noteDoubt(books, booked, reason)
    return { maySend: !reason }
  })
}

function noteDoubt(books: Books, { payment, refund }: BookedRefund, cause: string): void {
  if (!refund.problem || cause === AWAITS_APPROVAL) auditPayment(books, 'payment.in_doubt', SYSTEM, payment, { cause })
  books.rows(REFUNDS).update(refund, { problem: cause })
}

/** An attempt that gave no refund. */
export interface FailedAttempt {
  cause: string
  /** Which attempts are now proved to have made no refund. */
  clears: 'none' | 'itself' | 'all'
}

export function bookFailedAttempt(name: RefundName, { cause, clears }: FailedAttempt): Command<BookedRefund> {
  return onRefund(name, (books, booked) => {
    if (!isUnknownRefund(booked.payment) || awaitsApprovalAtStripe(booked.refund)) return
    const isProof = clears === 'all' || (clears === 'itself' && booked.refund.attempts === 1)
    if (isProof) releaseRefund(books, booked, STRIPE, cause)
    else noteDoubt(books, booked, cause)
  })
}

/** A refund as Stripe showed it at some time. */
export interface RefundUpdate {
  stripeId: string
  status: string
  failureReason?: string
}

const STAGES: Record<string, number> = { succeeded: 1, failed: 2, canceled: 2 }
const stageOf = (status: string | null): number => STAGES[status ?? ''] ?? 0

export function hasFailed({ status }: Pick<RefundUpdate, 'status'>): boolean {
  return stageOf(status) === STAGES.failed
}

/** Events come twice and out of order. A refund only moves from pending to succeeded to failed, so the furthest stands. */
export function bookRefundUpdate(name: RefundName, update: RefundUpdate): Command<BookedRefund> {
  return onRefund(name, (books, booked) => {
    const { stripeId, status, failureReason } = update
    const { refund } = booked
    // Anyone with access to the Stripe account can copy our id into a refund of their own.
    if (stripeId !== (refund.stripeId ?? stripeId)) return
    if (status === refund.stripeStatus || stageOf(status) < stageOf(refund.stripeStatus)) return
    books.rows(REFUNDS).update(refund, { stripeId, stripeStatus: status })
    if (hasFailed(update)) releaseRefund(books, booked, STRIPE, failureReason ?? status)
    else confirmRefund(books, booked, STRIPE, status === 'succeeded' ? 'settled' : 'pending_settlement')
  })
}

/** Schedules the next check at Stripe, and sends a notice if the outcome is still unknown. */
export function scheduleNextCheck(name: RefundName): Command<BookedRefund> {
  return onRefund(name, (books, { payment, refund }) => {
    const isFinal = refund.stripeStatus !== null && hasFailed({ status: refund.stripeStatus })
    books.rows(REFUNDS).update(refund, { lookAt: isFinal ? null : nextCheckAt(payment, books.now) })
    if (isUnknownRefund(payment) && books.now >= addMs(payment.createdAt, UNKNOWN_REFUND_MINUTES * MINUTE_MS))
      books.notify(`unknown ${payment.id}`, { kind: 'unknown_refund', paymentId: payment.id })
  })
}

export type RefundOutcome = 'refunded' | 'not_refunded'

export interface Resolution {
  id: string
  outcome: RefundOutcome
  /** Replaces the other answer. Without it, the second of two admins who answer at once is told of the first. */
  correct?: boolean
  note?: string
}

const RESOLVED = 'resolved'

/** An admin's answer, where that is all that the refund's status rests on. */
export function resolvedOutcomeOf({ payment, refund }: BookedRefund): RefundOutcome | undefined {
  if (refund.stripeId !== null) return undefined
  if (payment.status === 'settled') return 'refunded'
  return payment.status === 'failed' && refund.problem === RESOLVED ? 'not_refunded' : undefined
}

/** Records an admin's answer on a refund that Stripe has not shown. It is never resent. Stripe can overrule it. */
export async function resolveRefund(
  books: Books,
  actor: Actor,
  { id, outcome, correct, note }: Resolution,
): Promise<Payment> {
  const booked = await loadRefund(books, id)
  if (!booked) throw notFound('refund')
  const { payment } = booked
  const earlier = correct ? resolvedOutcomeOf(booked) : undefined
  const isCorrection = earlier !== undefined && earlier !== outcome
  if (!isCorrection && !isUnknownRefund(payment))
    throw fault('conflict', 'refund_known', "This refund's outcome is already known.")
  const type = isCorrection ? 'payment.resolution_corrected' : 'payment.resolved'
  auditPayment(books, type, actor, payment, { outcome, note: note || undefined })
  if (outcome === 'refunded') confirmRefund(books, booked, actor, 'settled')
  else releaseRefund(books, booked, actor, RESOLVED)
  return payment
}
