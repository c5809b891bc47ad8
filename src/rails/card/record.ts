import { sumBy } from 'es-toolkit/bigint'
import { leftUnder } from '@/core/money'
import type { ReasonCode } from '@/core/reasons'
import { type CardCapture, type CardRecord, type Payment, type PaymentStatus, Prisma } from '@/generated/prisma/client'
import type { Books } from '@/ledger/books/books'
import { defineRowsNeed, type Need } from '@/ledger/books/needs'
import { defineTable } from '@/ledger/books/table'
import { INCREMENTS, PAYMENTS, TIME } from '@/ledger/books/tables'

// All that is known of one card authorization, as JSON with amounts as strings of micro-USD. Stripe's events come twice
// and in any order, so they are only ever merged in, and the books are worked out from the whole.

/** What we told Stripe when it asked. */
export interface Answer {
  eventId: string
  /** The deliveries of that event which may have carried an approval to Stripe. */
  attemptIds: string[]
  /** The request's index in the authorization's history. */
  index: number
  /** Null for a decline. */
  approvedMicros: string | null
  reasons: ReasonCode[]
  /** The approval that a decline opened, or that a yes used up. */
  approvalId?: string
  /** Stripe still had no record of the authorization long after we answered. */
  isVoid?: boolean
}

/** The authorization as Stripe showed it at some time. */
export interface Snapshot {
  status: 'pending' | 'closed' | 'reversed' | 'expired'
  approved: boolean
  amountMicros: string
  /** A fuel pump's token amount, which says nothing of what is held. */
  isProvisional?: boolean
  /** The outcome of each request so far. */
  history: { approved: boolean; amountMicros: string }[]
}

export interface CardState {
  answers: Answer[]
  snapshot?: Snapshot
  /** By the transaction's id. */
  captures: Record<string, string>
  /** The ISO time of each capture, which decides its month. */
  capturedAt?: Record<string, string>
  /** The most unapproved money that was ever reported, so that a repeated event freezes an agent only once. */
  toldMicros?: string
}

export const NOTHING_KNOWN: CardState = { answers: [], captures: {} }

const STAGES = { pending: 0, expired: 1, reversed: 2, closed: 3 }

/** Stripe gives no version. But a status only moves on, a history only grows, and between requests a hold only shrinks. */
export function laterOf(one: Snapshot | undefined, other: Snapshot | undefined): Snapshot | undefined {
  if (!one || !other) return one ?? other
  const lead =
    STAGES[one.status] - STAGES[other.status] ||
    one.history.length - other.history.length ||
    Number(!one.isProvisional) - Number(!other.isProvisional)
  return lead > 0 || (lead === 0 && BigInt(one.amountMicros) <= BigInt(other.amountMicros)) ? one : other
}

export interface CardTotals {
  /** What was captured, plus what is still held. */
  totalMicros: bigint
  capturedMicros: bigint
  /** The part of the total that we never approved. */
  unapprovedMicros: bigint
  status: PaymentStatus
}

const sum = (amounts: (string | null)[]): bigint => sumBy(amounts, (micros) => BigInt(micros ?? 0))

/** All that Stripe ever approved, whatever became of it. */
export function authorizedOf({ snapshot }: CardState): bigint {
  return sum(snapshot?.history.map(({ approved, amountMicros }) => (approved ? amountMicros : null)) ?? [])
}

export function totalsOf(state: CardState): CardTotals {
  const { snapshot } = state
  const capturedMicros = sum(Object.values(state.captures))
  const heldMicros = heldOf(state, capturedMicros)
  const totalMicros = heldMicros > capturedMicros ? heldMicros : capturedMicros
  const totals = { totalMicros, capturedMicros, unapprovedMicros: unapprovedIn(state, totalMicros) }
  if (totalMicros === 0n)
    return {
      ...totals,
      status: snapshot?.approved || (snapshot && snapshot.status !== 'closed') ? 'expired' : 'failed',
    }
  if (heldMicros === 0n) return { ...totals, status: 'settled' }
  return { ...totals, status: capturedMicros > 0n ? 'pending_settlement' : 'authorized' }
}

function heldOf({ answers, snapshot }: CardState, capturedMicros: bigint): bigint {
  const shownMicros = snapshot?.approved ? BigInt(snapshot.amountMicros) : 0n
  // Approved and closed means captured. Until that capture is seen, nothing is given back.
  if (snapshot?.status === 'closed') return capturedMicros === 0n ? shownMicros : 0n
  if (snapshot && snapshot.status !== 'pending') return 0n
  const approvedOf = (matches: (answer: Answer) => boolean): bigint =>
    sum(answers.filter(matches).map(({ approvedMicros }) => approvedMicros))
  const pumpMicros = snapshot?.approved && snapshot.isProvisional ? approvedOf(({ index }) => index === 0) : 0n
  const unconfirmedMicros = approvedOf(({ index, isVoid }) => !isVoid && index >= (snapshot?.history.length ?? 0))
  return (pumpMicros > shownMicros ? pumpMicros : shownMicros) + unconfirmedMicros
}

/** Whether we approved money for the request at this index, and Stripe did not overrule us. */
export function isUpheld({ answers, snapshot }: CardState, index: number): boolean {
  return (
    answers.some((answer) => answer.index === index && BigInt(answer.approvedMicros ?? 0) > 0n) &&
    snapshot?.history[index]?.approved !== false
  )
}

function unapprovedIn(state: CardState, totalMicros: bigint): bigint {
  if (!state.answers.some(({ index }) => isUpheld(state, index))) return totalMicros
  const overruled = state.snapshot?.history.filter(({ approved }, index) => approved && !isUpheld(state, index)) ?? []
  const micros = sum(overruled.map(({ amountMicros }) => amountMicros))
  return micros < totalMicros ? micros : totalMicros
}

/** Which authorization, or which transaction that has none. */
export interface CardSubject {
  stripeId: string
  cardId: string
}

/** Two organizations can share a Stripe account, and must not share a record. */
export function cardRecordId(organizationId: string, stripeId: string): string {
  return `${organizationId} ${stripeId}`
}

const CARD_RECORDS = defineTable<CardRecord>(
  'card_records',
  Prisma.CardRecordScalarFieldEnum,
  { state: 'jsonb', createdAt: TIME },
  { key: ['id'], changing: ['paymentId', 'state'] },
)

const CARD_CAPTURES = defineTable<CardCapture>(
  'card_captures',
  Prisma.CardCaptureScalarFieldEnum,
  { amountMicros: 'bigint', unapprovedMicros: 'bigint', capturedAt: TIME, updatedAt: TIME },
  { key: ['paymentId', 'stripeId'], changing: ['amountMicros', 'unapprovedMicros', 'updatedAt'] },
)

const OF_RECORD = '(SELECT payment_id FROM card_records WHERE id = r.id)'
const recordNeed = defineRowsNeed<{ id: string }>(
  'cardRecord',
  { id: 'text' },
  [CARD_RECORDS, 'id = r.id LIMIT 1'],
  [PAYMENTS, `id = ${OF_RECORD} LIMIT 1`],
  [INCREMENTS, `payment_id = ${OF_RECORD} OFFSET 0`],
)

/** The record, with its payment and that payment's increments. */
export function cardRecordNeed({ organizationId }: Books, { stripeId }: CardSubject): Need {
  return recordNeed({ id: cardRecordId(organizationId, stripeId) })
}

export function findCardRecord(books: Books, { stripeId }: CardSubject): CardRecord | undefined {
  return books.rows(CARD_RECORDS).get(cardRecordId(books.organizationId, stripeId))
}

export function paymentOf(books: Books, { paymentId }: CardRecord): Payment | undefined {
  return paymentId ? books.payments.get(paymentId) : undefined
}

/** Changes a record, and with it the rows of its captures, from which statements are made. */
export function updateRecord(
  books: Books,
  record: CardRecord,
  changes: Partial<Pick<CardRecord, 'paymentId' | 'state'>>,
): void {
  books.rows(CARD_RECORDS).update(record, changes)
  for (const capture of capturesOf(record, books.now)) books.rows(CARD_CAPTURES).add(capture)
}

/** The loaded record, or a new one for this agent. A record stays with its agent wherever its card goes. */
export function openCardRecord(books: Books, { stripeId, cardId }: CardSubject, agentId: string): CardRecord {
  const { organizationId, now: createdAt } = books
  const id = cardRecordId(organizationId, stripeId)
  const known = books.rows(CARD_RECORDS).get(id)
  if (known) return known
  const record = { id, organizationId, stripeId, cardId, agentId, paymentId: null, state: NOTHING_KNOWN, createdAt }
  books.rows(CARD_RECORDS).add(record)
  return record
}

/** A record's captures from the earliest, which is the first to use up what we approved. */
export function capturesOf({ organizationId, paymentId, state }: CardRecord, now: Date): CardCapture[] {
  const captures = Object.entries(state.captures)
  if (!paymentId || captures.length === 0) return []
  const { totalMicros, unapprovedMicros } = totalsOf(state)
  let approvedMicros = totalMicros - unapprovedMicros
  return captures
    .map(([stripeId, micros]) => ({
      stripeId,
      amountMicros: BigInt(micros),
      capturedAt: new Date(state.capturedAt?.[stripeId] ?? now),
    }))
    .sort((one, other) => +one.capturedAt - +other.capturedAt || (one.stripeId < other.stripeId ? -1 : 1))
    .map((capture) => {
      const unapprovedMicros = leftUnder(capture.amountMicros, approvedMicros)
      approvedMicros = leftUnder(approvedMicros, capture.amountMicros)
      return { ...capture, organizationId, paymentId, unapprovedMicros, updatedAt: now }
    })
}
