import { STRIPE } from '@/core/audit'
import type { DenialCode, ReasonCode } from '@/core/reasons'
import type { Approval, Payment } from '@/generated/prisma/client'
import { approvalStatusAt } from '../approvals/status'
import type { Books } from '../books/books'
import type { Need } from '../books/needs'
import type { CardRecordRow } from '../books/tables'
import type { Command } from '../command'
import { deny, denyOutright, refuse } from '../purchase/deny'
import { hold } from '../purchase/hold'
import { goesAhead, type Judgement, needsToJudge } from '../purchase/judge'
import type { Consult } from '../purchase/purchase'
import { denialCounter } from '../purchase/record-decision'
import { allowanceOf, reserve } from '../purchase/reserve'
import { askWebhook } from '../webhook/ask'
import { cardRecordNeed, openCardRecord } from './card-record'
import type { CardAnswer, CardRequest } from './card-request'
import type { Answer } from './card-state'
import { addIncrement } from './increment'
import { judgeCard } from './judge-card'
import { reconcile } from './reconcile'

function needsOf(books: Books, request: CardRequest): Need[] {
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

function paymentOf(books: Books, { paymentId }: CardRecordRow): Payment | undefined {
  return paymentId ? books.payments.get(paymentId) : undefined
}

function indexOf({ historyLength, priorMicros }: CardRequest, { state }: CardRecordRow): number {
  return historyLength === 0 && priorMicros > 0n ? Math.max(state.answers.length, 1) : historyLength
}

function keepAnswer(
  books: Books,
  record: CardRecordRow,
  request: CardRequest,
  { approvedMicros, reasons }: CardAnswer,
): void {
  const { eventId, attemptId } = request
  const earlier = record.state.answers.find((answer) => answer.eventId === eventId)
  const index = earlier?.index ?? indexOf(request, record)
  const answer: Answer = { eventId, attemptId, index, approvedMicros: approvedMicros?.toString() ?? null, reasons }
  books.cardRecords.update(record, {
    state: { ...record.state, answers: [...record.state.answers.filter((other) => other !== earlier), answer] },
  })
}

function decline(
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

async function declineOutright(
  books: Books,
  record: CardRecordRow,
  request: CardRequest,
  code: DenialCode,
): Promise<CardAnswer> {
  await denyOutright(books, request, [{ code }])
  return decline(books, record, request, [code])
}

/** Answers Stripe's request to authorize a card. A repeated event gets the same answer, and reserves nothing. */
export function authorizeCard(request: CardRequest): Command<CardAnswer | Consult> {
  const { caller } = request
  return {
    caller,
    isUrgent: true,
    needs: (books) => needsOf(books, request),
    run(books) {
      const record = openCardRecord(books, request, caller.agentId)
      const given = record.state.answers.find(({ eventId }) => eventId === request.eventId)
      if (given) {
        const approvedMicros = given.approvedMicros === null ? undefined : BigInt(given.approvedMicros)
        return { kind: 'answered', approvedMicros, reasons: given.reasons, intentId: record.paymentId ?? undefined }
      }
      const { snapshot } = record.state
      // Once Stripe has shown the outcome, it is no longer listening.
      const isOver = snapshot && (snapshot.status !== 'pending' || snapshot.history.length > indexOf(request, record))
      if (request.isLate() || isOver) return declineOutright(books, record, request, 'decision_timeout')
      const isLinked =
        record.agentId === caller.agentId && books.settings.of(caller.agentId).cardIds.includes(request.cardId)
      return isLinked ? decideCard(books, request, record) : declineOutright(books, record, request, 'card_not_linked')
    },
  }
}

async function decideCard(books: Books, request: CardRequest, record: CardRecordRow): Promise<CardAnswer | Consult> {
  const payment = paymentOf(books, record)
  const { judgement, approval } = judgeCard(books, request, payment)
  const { decision, spend } = judgement
  if (decision.outcome === 'deny') {
    await deny(books, request, judgement, decision.denials)
    return decline(
      books,
      record,
      request,
      decision.denials.map(({ code }) => code),
    )
  }
  const { consult, observed } = askWebhook(books, request, judgement)
  if (consult) return consult
  if (!goesAhead(judgement)) return { ...(await holdCard(books, request, record, judgement)), observed }

  const allowance = { ...allowanceOf(decision), approval }
  const index = indexOf(request, record)
  const answer: CardAnswer = { kind: 'answered', approvedMicros: spend.reserveMicros, reasons: [], observed }
  keepAnswer(books, record, request, answer)
  if (payment && !spend.isNewPayment) {
    await addIncrement(books, request, judgement, allowance, { record, payment, index })
    return { ...answer, intentId: payment.id }
  }
  const { payment: made } = await reserve(books, request, judgement, allowance)
  books.cardRecords.update(record, { paymentId: made.id })
  return { ...answer, intentId: made.id }
}

/** A card cannot wait. It is declined, and a person is asked about the next try. */
async function holdCard(
  books: Books,
  request: CardRequest,
  record: CardRecordRow,
  judgement: Judgement,
): Promise<CardAnswer> {
  const { reserveMicros } = judgement.spend
  const asked = (matches: (approval: Approval) => boolean): Approval | undefined =>
    books.approvals.filter(
      (approval) => approval.fingerprint === request.fingerprint && approval.expiresAt > books.now && matches(approval),
    )[0]
  const denied = asked(({ status, amountMicros }) => status === 'denied' && amountMicros <= reserveMicros)
  const pending = asked(
    (approval) => approvalStatusAt(approval, books.now) === 'pending' && approval.amountMicros >= reserveMicros,
  )
  const approval = denied
    ? undefined
    : (pending ?? (await hold(books, request, judgement, allowanceOf(judgement.decision).lifted)))
  if (approval) return decline(books, record, request, ['approval_required'], approval.id)
  const code = denied ? 'approval_denied' : 'approval_queue_full'
  await refuse(books, request, judgement, { kind: 'refused', code, approval: denied })
  return decline(books, record, request, [code])
}

/** Records that Stripe was told no because time ran out, and gives back what this very attempt reserved meanwhile. */
export function withdrawCard(request: CardRequest): Command<void> {
  return {
    caller: request.caller,
    isUrgent: true,
    needs: (books) => needsOf(books, request),
    async run(books) {
      const record = openCardRecord(books, request, request.caller.agentId)
      const given = record.state.answers.find(({ eventId }) => eventId === request.eventId)
      // An approval that an earlier delivery of the event got did reach Stripe.
      if (given && (given.approvedMicros === null || given.attemptId !== request.attemptId)) return
      await declineOutright(books, record, request, 'decision_timeout')
      await reconcile(books, record, STRIPE)
    },
  }
}
