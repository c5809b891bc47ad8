import type { Actor } from '@/core/audit'
import { formatUsd } from '@/core/money'
import type { Payment } from '@/generated/prisma/client'
import { auditPayment } from '../audit-payment'
import type { Books } from '../books/books'
import type { PaymentProgress } from '../books/progress'
import type { CardRecordRow } from '../books/tables'
import { alertOnBudgets } from '../notices/budget-alerts'
import { countsAsSpend, isOpen } from '../payment-state'
import { loadToRebook, rebook } from '../rebook'
import { type Increment, incrementsOf, partsOf } from '../spent'
import { authorizedOf, type Standing, standingOf, stands } from './card-state'

const spentOf = (payment: Payment): bigint => (countsAsSpend(payment) ? payment.amountMicros : 0n)

/** Brings a card payment in line with all that is known of its authorization. An `added` increment was just allowed. */
export async function reconcile(books: Books, record: CardRecordRow, actor: Actor, added?: Increment): Promise<void> {
  const payment = record.paymentId && books.payments.get(record.paymentId)
  if (!payment) return
  const standing = standingOf(record.state)
  const increments = [...incrementsOf(payment), ...(added ? [added] : [])].filter(({ index }) =>
    stands(record.state, index),
  )
  const { totalMicros, capturedMicros, unapprovedMicros } = standing
  // A payment that has come to nothing shows the amount that it was for.
  const amounts = amountsOf(totalMicros || authorizedOf(record.state), increments)
  const progress = { ...amounts, capturedMicros, unapprovedMicros, ...endOf(standing, payment, books.now) }
  await loadToRebook(books, [payment, { ...payment, ...progress }])

  const before = { ...payment }
  rebook(books, payment, progress)
  if (spentOf(payment) > spentOf(before)) {
    await books.settings.loadAgents([payment.agentId])
    for (const part of partsOf(payment)) alertOnBudgets(books, part)
  }
  if (!added) auditChange(books, actor, before, payment, standing)
}

/** The latest increments are the last to shrink, so that today's budget is the last to come back. */
function amountsOf(totalMicros: bigint, allowed: Increment[]): PaymentProgress {
  if (totalMicros === 0n) return {}
  let leftMicros = totalMicros
  const increments = allowed.toReversed().map((increment) => {
    const micros = BigInt(increment.allowedMicros) < leftMicros ? BigInt(increment.allowedMicros) : leftMicros
    leftMicros -= micros
    return { ...increment, micros: micros.toString() }
  })
  return {
    amountMicros: totalMicros,
    increments: increments.length > 0 ? increments.reverse() : null,
    incrementsMicros: totalMicros - leftMicros,
  }
}

function endOf({ status, capturedMicros }: Standing, payment: Payment, now: Date): PaymentProgress {
  return {
    status,
    closedAt: isOpen({ status }) ? null : status === payment.status ? payment.closedAt : now,
    settledAt: capturedMicros > 0n ? (payment.settledAt ?? now) : null,
  }
}

function auditChange(books: Books, actor: Actor, before: Payment, payment: Payment, standing: Standing): void {
  const { status } = payment
  if (standing.unapprovedMicros > (before.unapprovedMicros ?? 0n)) {
    auditPayment(books, 'payment.out_of_policy', actor, payment, {
      unapprovedUsd: formatUsd(standing.unapprovedMicros),
    })
    books.notify(payment.id, { kind: 'unapproved_payment', paymentId: payment.id })
  }
  const data = { wasUsd: formatUsd(spentOf(before)), capturedUsd: formatUsd(standing.capturedMicros) }
  const hasEnded = status !== before.status && (status === 'settled' || status === 'failed' || status === 'expired')
  if (hasEnded) auditPayment(books, `payment.${status}`, actor, payment, data)
  else if (spentOf(payment) !== spentOf(before) || standing.capturedMicros !== (before.capturedMicros ?? 0n)) {
    auditPayment(books, 'payment.adjusted', actor, payment, data)
  }
}
