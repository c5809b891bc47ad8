import { pick } from 'es-toolkit'
import type { Actor, AuditType } from '@/core/audit'
import type { Method } from '@/core/methods'
import type { Increment, Payment } from '@/generated/prisma/client'
import type { Tally } from '@/policy/decision'
import { NAMED_FACTS, type Spend } from '@/policy/spend'
import { Books } from './books/books'
import { incrementsNeed, mandateNeed, paymentNeed } from './books/needs'
import type { PaymentChanges } from './books/tables'
import { bookMandateUse } from './mandates'
import { countsAsSpend, describeTerms, payeesOf, type PaymentFacts, type PaymentFlags } from './payment'
import { alertOnBudgets, countersOf, loadCountersOf, type Spent } from './spent'

// The four ways to move a budget: reserve, adjust, capture and release. Nothing else changes what a payment counts for.

/** A share of a payment's amount, which counts in the windows of its own moment. */
export interface Part extends Spent {
  micros: bigint
  /** An increment is no further payment, nor is the fee of a transaction that reverted. */
  payments: 0 | 1
  mandateId: string | null
}

/** A payment's first amount, and each of its increments. The view `spend` divides it in the same way. */
export function partsOf(payment: Payment, increments: readonly Increment[]): Part[] {
  const { agentId, money, host, feeOfId } = payment
  const shared = {
    agentId,
    money,
    method: payment.method as Method,
    host: host ?? undefined,
    payees: feeOfId ? [] : payeesOf(payment),
  }
  const toPart = (row: Payment | Increment, micros: bigint, payments: 0 | 1): Part => ({
    facts: {
      ...row.facts,
      ...shared,
      teamId: row.teamId ?? undefined,
      memberId: row.memberId ?? undefined,
      judgeMicros: BigInt(row.facts.judgeMicros ?? payment.amountMicros),
    },
    at: row.createdAt,
    micros,
    payments,
    mandateId: row.mandateId,
  })
  const firstMicros = increments.reduce((left, { amountMicros }) => left - amountMicros, payment.amountMicros)
  return [
    toPart(payment, firstMicros, feeOfId ? 0 : 1),
    ...increments.map((increment) => toPart(increment, increment.amountMicros, 0)),
  ]
}

/** The parts that count against budgets now. The payment's increments must be loaded. */
export function countedPartsOf(books: Books, payment: Payment): Part[] {
  return countsAsSpend(payment) ? partsOf(payment, books.incrementsOf(payment)) : []
}

export function factsToStore(spend: Spend): PaymentFacts {
  return { ...pick(spend, NAMED_FACTS), judgeMicros: spend.judgeMicros.toString() }
}

export type NewPayment = Pick<Payment, 'id' | 'idempotencyKey' | 'fingerprint' | 'resource'> & Partial<Payment>

export function newPayment({ organizationId, now }: Books, spend: Spend, given: NewPayment): Payment {
  return {
    organizationId,
    agentId: spend.agentId,
    teamId: spend.teamId ?? null,
    memberId: spend.memberId ?? null,
    decisionId: null,
    approvalId: null,
    mandateId: null,
    feeOfId: null,
    keyReleased: false,
    method: spend.method,
    money: spend.money,
    amountMicros: spend.reserveMicros,
    status: 'authorized',
    host: spend.host ?? null,
    payTo: spend.payees[0] ?? null,
    facts: factsToStore(spend),
    terms: {},
    flags: {},
    client: {},
    delivery: 'unknown',
    leaseAt: now,
    inDoubt: false,
    network: spend.network ?? null,
    walletAddress: null,
    reference: null,
    validBefore: null,
    transaction: null,
    blockNumber: null,
    settledAt: null,
    closedAt: null,
    createdAt: now,
    ...given,
  }
}

export function auditPayment(books: Books, type: AuditType, actor: Actor, payment: Payment, data?: object): void {
  const about = { intentId: payment.id, ...describeTerms(payment), ...data }
  books.audit({ type, actor, agentId: payment.agentId, subjectId: payment.id, data: about })
}

/** Loads all that moving these payments' budgets may read or change, with any increment that is about to be added. */
export async function loadToAdjust(books: Books, payments: Payment[], added: Increment[] = []): Promise<void> {
  await books.settings.loadAgents(payments.map(({ agentId }) => agentId))
  await books.load(payments.map(({ id }) => incrementsNeed({ paymentId: id })))
  const parts = payments.flatMap((payment) => partsOf(payment, [...books.incrementsOf(payment), ...added]))
  await loadCountersOf(books, parts)
  await books.load(parts.flatMap(({ mandateId: id }) => (id ? mandateNeed({ id }) : [])))
}

/** Loads the organization's payments with these ids, ready to be adjusted, captured or released. */
export async function loadPayments(books: Books, ids: string[]): Promise<Payment[]> {
  await books.load(ids.flatMap((id) => [paymentNeed({ id }), incrementsNeed({ paymentId: id })]))
  const payments = ids.flatMap((id) => books.payments.get(id) ?? [])
  await loadToAdjust(books, payments)
  return payments
}

/** Adds a new payment, and takes its amount from every budget over it. Whether it fits has been decided before. */
export function reserve(books: Books, payment: Payment): void {
  books.payments.add(payment)
  move(books, [], countsAsSpend(payment) ? partsOf(payment, []) : [])
}

/** Changes a payment's amount, status or increments, and moves its budgets by the difference. */
export function adjust(books: Books, payment: Payment, changes: PaymentChanges, increments: Increment[] = []): void {
  const before = countedPartsOf(books, payment)
  books.payments.update(payment, changes)
  for (const increment of increments) books.increments.add(increment)
  move(books, before, countedPartsOf(books, payment))
}

/** What shows how a payment ended. */
export interface Evidence {
  actor: Actor
  /** What the rail stores of it on the payment. */
  changes?: PaymentChanges
  /** What the audit event says of it. */
  data?: object
}

/**
 * Books what really moved, which can be less than was reserved, nothing, or more. A payment that had been released takes
 * its budget again, whatever is left, and people are told. Without a `settledAt` the money is still on its way.
 */
export function capture(
  books: Books,
  payment: Payment,
  amountMicros: bigint,
  { settledAt, actor, changes, data }: Evidence & { settledAt: Date | null },
): void {
  const wasReleased = !countsAsSpend(payment)
  const flags: PaymentFlags = {
    ...(changes?.flags ?? payment.flags),
    ...(wasReleased && { settledAfterRelease: true }),
  }
  if (wasReleased) books.notify(payment.id, { kind: 'late_settlement', paymentId: payment.id })
  const status = settledAt ? 'settled' : 'pending_settlement'
  adjust(books, payment, { ...changes, amountMicros, flags, status, settledAt, closedAt: settledAt && books.now })
  const settledAfterRelease = flags.settledAfterRelease ?? false
  auditPayment(books, settledAt ? 'payment.settled' : 'payment.pending', actor, payment, {
    ...data,
    settledAfterRelease,
  })
}

/** Gives a payment's budget back. Call it only on evidence that the money did not move, and no longer can. */
export function release(
  books: Books,
  payment: Payment,
  status: 'failed' | 'expired',
  { actor, changes, data, event }: Evidence & { event?: AuditType },
): void {
  adjust(books, payment, { ...changes, status, closedAt: books.now, settledAt: null })
  auditPayment(books, event ?? `payment.${status}`, actor, payment, data)
}

/** Takes what a payment counted for out of its counters and mandates, and puts in what it counts for now. */
function move(books: Books, before: Part[], after: Part[]): void {
  const signed = [...before.map((part) => ({ ...part, micros: -part.micros, payments: -part.payments })), ...after]
  const byMandate = new Map<string, Tally>()
  let changeMicros = 0n
  for (const part of signed) {
    books.counters.raise(countersOf(books, part), part.micros, part.payments)
    changeMicros += part.micros
    if (!part.mandateId) continue
    const { micros, count } = byMandate.get(part.mandateId) ?? { micros: 0n, count: 0 }
    byMandate.set(part.mandateId, { micros: micros + part.micros, count: count + part.payments })
  }
  for (const [id, { micros, count }] of byMandate)
    if (micros !== 0n || count !== 0) bookMandateUse(books, id, micros, count)
  if (changeMicros > 0n) for (const part of after) alertOnBudgets(books, part)
}
