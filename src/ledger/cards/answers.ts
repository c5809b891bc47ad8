import type { DenialCode, ReasonCode } from '@/core/reasons'
import type { Books } from '../books/books'
import type { Need } from '../books/needs'
import type { CardRecordRow } from '../books/tables'
import { denyOutright } from '../purchase/deny'
import { needsToJudge } from '../purchase/judge'
import { denialCounter } from '../purchase/record-decision'
import { cardRecordNeed } from './card-record'
import type { CardAnswer, CardRequest } from './card-request'
import type { Answer } from './card-state'

export function needsToAnswer(books: Books, request: CardRequest): Need[] {
  const {
    caller: { agentId },
    idempotencyKey,
    fingerprint,
  } = request
  return [
    ...request.candidates.flatMap((candidate) => needsToJudge(books, candidate)),
    { kind: 'purchase', agentId, idempotencyKey, fingerprint },
    { kind: 'counter', ...denialCounter(agentId, books.now) },
    cardRecordNeed(books, request),
  ]
}

export function answerTo({ eventId }: CardRequest, { state }: CardRecordRow): Answer | undefined {
  return state.answers.find((answer) => answer.eventId === eventId)
}

/** The request's place in the authorization's history, as far as Stripe says. */
export function statedIndexOf({ historyLength, priorMicros }: CardRequest, { state }: CardRecordRow): number {
  return historyLength === 0 && priorMicros > 0n ? Math.max(state.answers.length, 1) : historyLength
}

/** Two requests that overlap state the same place, and the outcome of one must not end the other's reservation. */
function indexOf(request: CardRequest, record: CardRecordRow): number {
  const approved = record.state.answers.filter(({ approvedMicros }) => approvedMicros !== null)
  return Math.max(statedIndexOf(request, record), ...approved.map(({ index }) => index + 1))
}

export function putAnswer(books: Books, record: CardRecordRow, answer: Answer): void {
  const others = record.state.answers.filter(({ eventId }) => eventId !== answer.eventId)
  books.cardRecords.update(record, { state: { ...record.state, answers: [...others, answer] } })
}

/** Gives the request's place in the history. */
export function keepAnswer(
  books: Books,
  record: CardRecordRow,
  request: CardRequest,
  { approvedMicros, reasons, approvalId }: CardAnswer,
): number {
  const { eventId, attemptId } = request
  const index = answerTo(request, record)?.index ?? indexOf(request, record)
  const verdict = { approvedMicros: approvedMicros?.toString() ?? null, reasons, approvalId }
  putAnswer(books, record, { eventId, attemptIds: [attemptId], index, ...verdict })
  return index
}

export function repeatAnswer(books: Books, record: CardRecordRow, request: CardRequest, given: Answer): CardAnswer {
  const { approvedMicros, reasons, approvalId, attemptIds } = given
  if (approvedMicros === null) return { kind: 'answered', approvedMicros: undefined, reasons, approvalId }
  // The delivery that reserved may yet be withdrawn, while this one tells Stripe yes.
  if (!request.isLate()) putAnswer(books, record, { ...given, attemptIds: [...attemptIds, request.attemptId] })
  return { kind: 'answered', approvedMicros: BigInt(approvedMicros), reasons, intentId: record.paymentId ?? undefined }
}

export function decline(
  books: Books,
  record: CardRecordRow,
  request: CardRequest,
  reasons: ReasonCode[],
  approvalId?: string,
): CardAnswer {
  const answer: CardAnswer = { kind: 'answered', reasons, approvalId }
  keepAnswer(books, record, request, answer)
  return answer
}

export async function declineOutright(
  books: Books,
  record: CardRecordRow,
  request: CardRequest,
  code: DenialCode,
): Promise<CardAnswer> {
  await denyOutright(books, request, [{ code }])
  return decline(books, record, request, [code])
}
