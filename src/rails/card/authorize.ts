import { STRIPE } from '@/core/audit'
import { formatUsd, MICROS_PER_CENT } from '@/core/money'
import type { Approval, CardRecord, Payment } from '@/generated/prisma/client'
import { approvalStatusAt, findStandingDenial, isLive } from '@/ledger/approvals'
import { authorize, type AuthorizeResult, type Steps } from '@/ledger/authorize/authorize'
import { describeRules } from '@/ledger/authorize/decisions'
import { denyOutright } from '@/ledger/authorize/deny'
import { goesAhead, holdsOf, judge, type Judgment } from '@/ledger/authorize/judge'
import { makePayment, recordAllowed } from '@/ledger/authorize/pay'
import type { Unpaid } from '@/ledger/authorize/purchase'
import type { Books } from '@/ledger/books/books'
import { auditPayment, countedPartsOf, factsToStore } from '@/ledger/budget'
import type { Command } from '@/ledger/command'
import { countsAsSpend } from '@/ledger/payment'
import { answerTo, type CardAnswer, type CardRequest, keepAnswer, repeatAnswer, statedIndexOf } from './answers'
import { mergeUpdate, reconcile } from './book-update'
import { cardRecordNeed, openCardRecord, paymentOf, updateRecord } from './record'

/** Answers Stripe's request to authorize a card. A repeated event gets the same answer, and reserves nothing. */
export function authorizeCard(request: CardRequest): Command<Exclude<AuthorizeResult<CardAnswer>, Unpaid>> {
  const command = authorize(request, STEPS)
  return {
    ...command,
    isUrgent: true,
    async run(books) {
      const result = await command.run(books)
      if (result.kind === 'answered' || result.kind === 'consult' || result.kind === 'wait') return result
      const decline = toDecline(result)
      keepAnswer(books, recordOf(books, request), request, decline)
      return { ...decline, at: result.at, observed: result.observed }
    },
  }
}

/** A card cannot wait. One that is held is declined, and a person is asked about the next try. */
function toDecline(result: Unpaid): CardAnswer {
  if (result.kind === 'held')
    return { kind: 'answered', reasons: ['approval_required'], approvalId: result.approval.id }
  return { kind: 'answered', reasons: result.kind === 'error' ? [result.code] : result.denials.map(({ code }) => code) }
}

const recordOf = (books: Books, request: CardRequest): CardRecord =>
  openCardRecord(books, request, request.caller.agentId)

const STEPS: Steps<CardRequest, CardAnswer> = {
  needs: (books, request) => [cardRecordNeed(books, request)],

  async findEarlierTry(books, request) {
    const { agentId } = request.caller
    const record = recordOf(books, request)
    const given = answerTo(request, record)
    if (given) return { answer: repeatAnswer(books, record, request, given) }
    if (request.update) await mergeUpdate(books, record, request.update)
    const { snapshot } = record.state
    // If Stripe already shows an outcome for this request, it is too late to answer.
    const isOver =
      snapshot && (snapshot.status !== 'pending' || snapshot.history.length > statedIndexOf(request, record))
    if (request.isLate() || isOver)
      return { answer: await denyOutright(books, request, [{ code: 'decision_timeout' }]) }
    const isLinked = record.agentId === agentId && books.settings.of(agentId).cardIds.includes(request.cardId)
    return isLinked
      ? { purchase: request }
      : { answer: await denyOutright(books, request, [{ code: 'card_not_linked' }]) }
  },

  review(books, request) {
    const payment = paymentOf(books, recordOf(books, request))
    const { judgment, approval } = judgeCard(books, request, payment)
    const { decision, spend } = judgment
    if (decision.outcome === 'deny') return { judgment }
    // A check of the card moves no money, so there is nothing to ask a person about.
    if (spend.isCardCheck)
      return {
        judgment: { ...judgment, decision: { outcome: 'allow', lifted: holdsOf(judgment), hits: decision.hits } },
      }

    const approvals = books.approvals.filter(({ fingerprint }) => fingerprint === request.fingerprint)
    const { denied, exception } = findStandingDenial(
      approvals,
      spend.reserveMicros,
      payment ? countedPartsOf(books, payment) : [],
      books.now,
    )
    if (denied) return { judgment, error: { kind: 'error', code: 'approval_denied', approval: denied } }
    if (goesAhead(judgment)) return { judgment, approval: approval ?? exception }
    const isEnough = (one: Approval): boolean =>
      approvalStatusAt(one, books.now) === 'pending' && one.amountMicros >= spend.reserveMicros
    return { judgment, approval: approvals.find(isEnough) }
  },

  async pay(books, request, judgment, approval) {
    const { spend } = judgment
    const record = recordOf(books, request)
    const answer: CardAnswer = { kind: 'answered', approvedMicros: spend.reserveMicros, reasons: [] }
    const position = keepAnswer(books, record, request, { ...answer, approvalId: approval?.id })
    if (spend.isCardCheck) {
      const { cardId, detail } = request
      const data = { cardId, money: spend.money, resource: detail.resource, payTo: spend.payees[0] }
      books.audit({ type: 'card.checked', actor: STRIPE, agentId: spend.agentId, subjectId: cardId, data })
      return answer
    }
    const earlier = paymentOf(books, record)
    if (earlier && !spend.isNewPayment) {
      await addIncrement(books, request, judgment, { payment: earlier, position, approval })
      return { ...answer, intentId: earlier.id }
    }
    const { payment } = await makePayment(books, request, judgment, approval)
    updateRecord(books, record, { paymentId: payment.id })
    return { ...answer, intentId: payment.id }
  },
}

/** Adds an allowed increase to its payment. The record holds the answer already. */
async function addIncrement(
  books: Books,
  request: CardRequest,
  judgment: Judgment,
  { payment, position, approval }: { payment: Payment; position: number; approval?: Approval },
): Promise<void> {
  const { spend, notes } = judgment
  const { decisionId, mandateId } = recordAllowed(books, request, judgment, payment.id, approval)
  await reconcile(books, recordOf(books, request), STRIPE, {
    id: decisionId,
    organizationId: books.organizationId,
    paymentId: payment.id,
    position,
    teamId: spend.teamId ?? null,
    memberId: spend.memberId ?? null,
    mandateId: mandateId ?? null,
    allowedMicros: spend.reserveMicros,
    amountMicros: spend.reserveMicros,
    facts: factsToStore(spend),
    createdAt: books.now,
  })
  const data = {
    decisionId,
    incrementUsd: formatUsd(spend.reserveMicros),
    mandateId,
    approvalId: approval?.id,
    rules: describeRules(notes.rules),
  }
  auditPayment(books, 'payment.incremented', STRIPE, payment, data)
}

export interface CardJudgment {
  judgment: Judgment
  /** The approval that lifts the request's holds. */
  approval?: Approval
}

/** A further request on a counted payment is an increment: it reserves the increase, and is judged on the total. */
function judgeCard(books: Books, request: CardRequest, payment: Payment | undefined): CardJudgment {
  const counted = payment && countsAsSpend(payment) ? payment : undefined
  const priorMicros = counted && counted.amountMicros > request.priorMicros ? counted.amountMicros : request.priorMicros
  const approved = books.approvals
    .filter((approval) => approval.fingerprint === request.fingerprint && isLive(approval, books.now))
    .filter((approval) => approvalStatusAt(approval, books.now) === 'approved')
    .sort((one, other) => Number(one.amountMicros - other.amountMicros))

  const judgeAt = (micros: bigint): CardJudgment => {
    const amounts = {
      reserveMicros: micros,
      judgeMicros: priorMicros + micros,
      isNewPayment: !counted && micros > 0n,
      addsToMandateId: counted?.mandateId ?? undefined,
    }
    const purchase = {
      ...request,
      offers: request.offers.map((offer) => ({ ...offer, spend: { ...offer.spend, ...amounts } })),
    }
    const unaided = judge(books, purchase)
    const aided =
      unaided.decision.outcome === 'hold'
        ? approved.map((approval) => ({ approval, judgment: judge(books, purchase, approval) }))
        : []
    return aided.find(({ judgment }) => judgment.decision.outcome === 'allow') ?? { judgment: unaided }
  }

  const askedMicros = request.offers[0]?.spend.reserveMicros ?? 0n
  const { wouldHold } = request
  if (!wouldHold || wouldHold.micros <= askedMicros) return judgeAt(askedMicros)
  return wouldHold.isControllable ? mostThatFits(judgeAt, askedMicros, wouldHold.micros) : judgeAt(wouldHold.micros)
}

/** Binary search, in cents, for the largest amount that is allowed. The result was judged at that exact amount. */
function mostThatFits(
  judgeAt: (micros: bigint) => CardJudgment,
  leastMicros: bigint,
  mostMicros: bigint,
): CardJudgment {
  let best = judgeAt(leastMicros)
  let [fits, tooMuch] = [leastMicros / MICROS_PER_CENT, mostMicros / MICROS_PER_CENT + 1n]
  while (goesAhead(best.judgment) && tooMuch - fits > 1n) {
    const cents = (fits + tooMuch) / 2n
    const tried = judgeAt(cents * MICROS_PER_CENT)
    if (goesAhead(tried.judgment)) [best, fits] = [tried, cents]
    else tooMuch = cents
  }
  return best
}
