import { STRIPE, SYSTEM } from '@/core/audit'
import type { SpendingCaller } from '@/core/caller'
import type { ReasonCode } from '@/core/reasons'
import type { CardRecord } from '@/generated/prisma/client'
import { returnApproval } from '@/ledger/approvals'
import { needsToAuthorize } from '@/ledger/authorize/authorize'
import { denyOutright } from '@/ledger/authorize/deny'
import type { Purchase } from '@/ledger/authorize/purchase'
import type { Books } from '@/ledger/books/books'
import type { Command } from '@/ledger/command'
import { type CardUpdate, reconcile } from './book-update'
import { type Answer, cardRecordNeed, type CardSubject, openCardRecord, updateRecord } from './record'

// Stripe may deliver a request twice, so each answer is kept in the authorization's record and given again.

/**
 * Stripe's request, as a purchase with one offer: the amount asked, or the increase. Its fingerprint names the card
 * and the merchant, which is what an approval is for.
 */
export interface CardRequest extends Purchase, CardSubject {
  eventId: string
  /** Differs for each delivery of the event. */
  attemptId: string
  /** How many requests Stripe's history of the authorization holds so far. */
  historyLength: number
  /** What Stripe says is already authorized. */
  priorMicros: bigint
  /** What a further request shows of the earlier ones, whose own events may not have come yet. */
  update?: CardUpdate
  /** Where Stripe would hold more than it asks, as at a fuel pump: how much, and whether we may name less. */
  wouldHold?: { micros: bigint; isControllable: boolean }
  /** Whether Stripe has been told no already, because the deadline passed. */
  isLate(): boolean
}

export interface CardAnswer {
  kind: 'answered'
  /** Undefined for a decline. */
  approvedMicros?: bigint
  reasons: ReasonCode[]
  intentId?: string
  approvalId?: string
}

export function answerTo({ eventId }: CardRequest, { state }: CardRecord): Answer | undefined {
  return state.answers.find((answer) => answer.eventId === eventId)
}

/** The request's index in the authorization's history, according to Stripe. */
export function statedIndexOf({ historyLength, priorMicros }: CardRequest, { state }: CardRecord): number {
  return historyLength === 0 && priorMicros > 0n ? Math.max(state.answers.length, 1) : historyLength
}

/** A unique index: overlapping requests state the same one, and one's outcome must not release the other. */
function indexOf(request: CardRequest, record: CardRecord): number {
  const approved = record.state.answers.filter(({ approvedMicros }) => approvedMicros !== null)
  return Math.max(statedIndexOf(request, record), ...approved.map(({ index }) => index + 1))
}

function putAnswer(books: Books, record: CardRecord, answer: Answer): void {
  const others = record.state.answers.filter(({ eventId }) => eventId !== answer.eventId)
  updateRecord(books, record, { state: { ...record.state, answers: [...others, answer] } })
}

/** Stores the answer in the record, and returns the request's index in the history. */
export function keepAnswer(
  books: Books,
  record: CardRecord,
  request: CardRequest,
  { approvedMicros, reasons, approvalId }: CardAnswer,
): number {
  const { eventId, attemptId } = request
  const index = answerTo(request, record)?.index ?? indexOf(request, record)
  const verdict = { approvedMicros: approvedMicros?.toString() ?? null, reasons, approvalId }
  putAnswer(books, record, { eventId, attemptIds: [attemptId], index, ...verdict })
  return index
}

export function repeatAnswer(books: Books, record: CardRecord, request: CardRequest, given: Answer): CardAnswer {
  const { approvedMicros, reasons, approvalId, attemptIds } = given
  if (approvedMicros === null) return { kind: 'answered', approvedMicros: undefined, reasons, approvalId }
  // The delivery that reserved may yet be withdrawn, while this one tells Stripe yes.
  if (!request.isLate()) putAnswer(books, record, { ...given, attemptIds: [...attemptIds, request.attemptId] })
  return { kind: 'answered', approvedMicros: BigInt(approvedMicros), reasons, intentId: record.paymentId ?? undefined }
}

/** Records that Stripe was told no because time ran out, and gives back what was reserved for the request meanwhile. */
export function withdrawCard(request: CardRequest): Command<void> {
  return {
    caller: request.caller,
    isUrgent: true,
    needs: (books) => [...needsToAuthorize(books, request), cardRecordNeed(books, request)],
    async run(books) {
      const record = openCardRecord(books, request, request.caller.agentId)
      const given = answerTo(request, record)
      if (given?.approvedMicros === null) return
      const attemptIds = given?.attemptIds.filter((id) => id !== request.attemptId) ?? []
      // Another delivery of the event was told yes.
      if (given && attemptIds.length > 0) return putAnswer(books, record, { ...given, attemptIds })
      await denyOutright(books, request, [{ code: 'decision_timeout' }])
      keepAnswer(books, record, request, { kind: 'answered', reasons: ['decision_timeout'] })
      await reconcile(books, record, STRIPE)
      // The try that the approval was for did not pass, so the next one may.
      if (given?.approvalId && !record.state.snapshot?.history[given.index]?.approved)
        await returnApproval(books, given.approvalId)
    },
  }
}

/** Gives back the reservation of an authorization that Stripe does not know, unless it has told of it after all. */
export function voidCard(caller: SpendingCaller, subject: CardSubject): Command<void> {
  return {
    caller,
    needs: (books) => [cardRecordNeed(books, subject)],
    async run(books) {
      const record = openCardRecord(books, subject, caller.agentId)
      const { state } = record
      if (state.snapshot || Object.keys(state.captures).length > 0) return
      const answers = state.answers.map((answer) => ({ ...answer, isVoid: true }))
      updateRecord(books, record, { state: { ...state, answers } })
      await reconcile(books, record, SYSTEM)
    },
  }
}
