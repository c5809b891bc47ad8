import { type Actor, STRIPE } from '@/core/audit'
import type { SpendingCaller } from '@/core/caller'
import { newId } from '@/core/ids'
import { formatUsd } from '@/core/money'
import type { CardRecord, Increment, Payment } from '@/generated/prisma/client'
import type { Offer } from '@/ledger/authorize/purchase'
import type { Books } from '@/ledger/books/books'
import type { PaymentChanges } from '@/ledger/books/tables'
import { adjust, auditPayment, loadToAdjust, newPayment, reserve } from '@/ledger/budget'
import type { Command } from '@/ledger/command'
import type { LedgerTx } from '@/ledger/ledger'
import { freezeForOutOfPolicy } from '@/ledger/out-of-policy'
import { countsAsSpend, isOpen, unapprovedOf } from '@/ledger/payment'
import {
  authorizedOf,
  cardRecordNeed,
  type CardState,
  type CardSubject,
  type CardTotals,
  findCardRecord,
  laterOf,
  NOTHING_KNOWN,
  openCardRecord,
  paymentOf,
  type Snapshot,
  isUpheld,
  totalsOf,
  updateRecord,
} from './record'

/** What an event, or a read of Stripe's API, says of an authorization. */
export interface CardUpdate extends CardSubject {
  snapshot?: Snapshot
  /** Micro-USD by the transaction's id. */
  captures: CardState['captures']
  /** When Stripe says that each was made. */
  capturedAt?: Record<string, Date>
  /** For money that moved without us: the merchant's facts, its name, and when Stripe says that it began. */
  spend: Required<Pick<Offer['spend'], 'money'>> & Offer['spend']
  merchantName: string
  createdAt: Date
}

/**
 * Books an update from Stripe. Updates may repeat or arrive in any order, and the result is the same. Returns the
 * payment's id if its unapproved amount has grown.
 */
export function bookCardUpdate(caller: SpendingCaller, update: CardUpdate): Command<string | undefined> {
  return {
    caller,
    needs: (books) => [cardRecordNeed(books, update)],
    async run(books) {
      const record = openCardRecord(books, update, caller.agentId)
      await mergeUpdate(books, record, update)
      const unapprovedMicros = newlyUnapproved(record.state)
      if (unapprovedMicros === undefined) return undefined
      updateRecord(books, record, { state: { ...record.state, toldMicros: `${unapprovedMicros}` } })
      return record.paymentId ?? undefined
    },
  }
}

/**
 * For an agent that is set to freeze on unapproved money. A freeze changes settings, which a shared commit cannot do, so
 * an update that calls for one is left unbooked, for `bookCardUpdateAndFreeze`.
 */
export function bookCardUpdateUnlessFreezing(
  caller: SpendingCaller,
  update: CardUpdate,
): Command<{ isBooked: boolean }> {
  const command = bookCardUpdate(caller, update)
  return {
    ...command,
    async run(books) {
      const known = findCardRecord(books, update)?.state ?? NOTHING_KNOWN
      if (newlyUnapproved(withUpdate(known, update, books.now)) !== undefined) return { isBooked: false }
      await command.run(books)
      return { isBooked: true }
    },
  }
}

export async function bookCardUpdateAndFreeze(tx: LedgerTx, caller: SpendingCaller, update: CardUpdate): Promise<void> {
  const command = bookCardUpdate(caller, update)
  await tx.books.load(command.needs(tx.books))
  const intentId = await command.run(tx.books)
  if (!intentId) return
  await freezeForOutOfPolicy(tx, await tx.db.agent.findMany({ where: { id: caller.agentId } }), STRIPE, { intentId })
}

/** The total unapproved amount, if it exceeds what was reported before. */
function newlyUnapproved(state: CardState): bigint | undefined {
  const { unapprovedMicros } = totalsOf(state)
  return unapprovedMicros > BigInt(state.toldMicros ?? 0) ? unapprovedMicros : undefined
}

function withUpdate(known: CardState, update: CardUpdate, now: Date): CardState {
  const captures = { ...known.captures }
  const capturedAt = { ...known.capturedAt }
  // If two updates give different amounts for one capture, the larger counts.
  for (const [id, micros] of Object.entries(update.captures)) {
    if (BigInt(micros) > BigInt(captures[id] ?? 0)) captures[id] = micros
    const at = update.capturedAt?.[id] ?? now
    capturedAt[id] ??= (at < now ? at : now).toISOString()
  }
  return { ...known, snapshot: laterOf(known.snapshot, update.snapshot), captures, capturedAt }
}

export async function mergeUpdate(books: Books, record: CardRecord, update: CardUpdate): Promise<void> {
  const state = withUpdate(record.state, update, books.now)
  updateRecord(books, record, { state })
  // One that Stripe approved and has since reversed is shown too, as it would be had its events come in order.
  const micros = totalsOf(state).totalMicros || authorizedOf(state)
  if (!record.paymentId && micros > 0n) await addUnapprovedPayment(books, record, update, micros)
  await reconcile(books, record, STRIPE)
}

/** Adds a payment that we never approved. It starts as `failed`, and `reconcile` then sets its real status. */
async function addUnapprovedPayment(
  books: Books,
  record: CardRecord,
  update: CardUpdate,
  reserveMicros: bigint,
): Promise<void> {
  const { agentId } = record
  await books.settings.loadAgents([agentId])
  const { teamId, memberId } = books.settings.of(agentId)
  const spend = { ...update.spend, agentId, teamId, memberId, reserveMicros }
  const id = newId('payment')
  const payment = newPayment(books, spend, { id, idempotencyKey: id, fingerprint: id, resource: update.merchantName })
  // Never date spend in the future, where it would not count against the current budget.
  const createdAt = update.createdAt < books.now ? update.createdAt : books.now
  reserve(books, { ...payment, status: 'failed', facts: { ...payment.facts, judgeMicros: undefined }, createdAt })
  updateRecord(books, record, { paymentId: id })
}

const spentOf = (payment: Payment): bigint => (countsAsSpend(payment) ? payment.amountMicros : 0n)

/** Brings a card payment in line with all that is known of its authorization. An `added` increment was just allowed. */
export async function reconcile(books: Books, record: CardRecord, actor: Actor, added?: Increment): Promise<void> {
  const payment = paymentOf(books, record)
  if (!payment) return
  const totals = totalsOf(record.state)
  // A released payment keeps showing the amount that was authorized.
  const amountMicros = totals.totalMicros || authorizedOf(record.state) || payment.amountMicros
  await loadToAdjust(books, [payment, { ...payment, amountMicros }], added && [added])
  const increments = allocate(record.state, amountMicros, [...books.incrementsOf(payment), ...(added ? [added] : [])])

  const before = { ...payment }
  const terms = { ...payment.terms, capturedMicros: `${totals.capturedMicros}` }
  const flags = {
    ...payment.flags,
    unapprovedMicros: totals.unapprovedMicros > 0n ? `${totals.unapprovedMicros}` : undefined,
  }
  adjust(books, payment, { amountMicros, terms, flags, ...endOf(totals, payment, books.now) }, increments)
  if (!added) auditChange(books, actor, before, payment, totals)
}

/** Allocates a total to the valid increments, latest first, so that today's budget is released last. */
function allocate(state: CardState, totalMicros: bigint, increments: Increment[]): Increment[] {
  let leftMicros = totalMicros
  return increments.toReversed().map((increment) => {
    const allowedMicros = isUpheld(state, increment.position) ? increment.allowedMicros : 0n
    const amountMicros = allowedMicros < leftMicros ? allowedMicros : leftMicros
    leftMicros -= amountMicros
    return { ...increment, allowedMicros, amountMicros }
  })
}

function endOf({ status, capturedMicros }: CardTotals, payment: Payment, now: Date): PaymentChanges {
  return {
    status,
    closedAt: isOpen({ status }) ? null : status === payment.status ? payment.closedAt : now,
    settledAt: capturedMicros > 0n ? (payment.settledAt ?? now) : null,
  }
}

function auditChange(books: Books, actor: Actor, before: Payment, payment: Payment, totals: CardTotals): void {
  const { status } = payment
  if (totals.unapprovedMicros > unapprovedOf(before)) {
    auditPayment(books, 'payment.out_of_policy', actor, payment, {
      unapprovedUsd: formatUsd(totals.unapprovedMicros),
    })
    books.notify(payment.id, { kind: 'unapproved_payment', paymentId: payment.id })
  }
  const data = { wasUsd: formatUsd(spentOf(before)), capturedUsd: formatUsd(totals.capturedMicros) }
  const hasEnded = status !== before.status && (status === 'settled' || status === 'failed' || status === 'expired')
  if (hasEnded) auditPayment(books, `payment.${status}`, actor, payment, data)
  else if (spentOf(payment) !== spentOf(before) || totals.capturedMicros !== BigInt(before.terms.capturedMicros ?? 0)) {
    auditPayment(books, 'payment.adjusted', actor, payment, data)
  }
}
