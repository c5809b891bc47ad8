import { formatUsd } from '@/core/money'
import type { Payment } from '@/generated/prisma/client'
import { auditPayment } from '../audit-payment'
import type { Books } from '../books/books'
import type { CardRecordRow } from '../books/tables'
import { actorOf } from '../command'
import type { Judgement } from '../purchase/judge'
import { type Allowance, recordAllowance, useApproval } from '../purchase/reserve'
import { describeRules } from '../rule-notes'
import type { CardRequest } from './card-request'
import { reconcile } from './reconcile'

/** Adds an allowed increase to its payment. The record holds the answer already. */
export async function addIncrement(
  books: Books,
  request: CardRequest,
  judgement: Judgement,
  allowance: Allowance,
  { record, payment, index }: { record: CardRecordRow; payment: Payment; index: number },
): Promise<void> {
  const { reserveMicros, judgeMicros, teamId, memberId, firstPaymentToPayee } = judgement.spend
  const { mandateId, approval } = allowance
  const actor = actorOf(request.caller)
  const decisionId = recordAllowance(books, request, judgement, allowance, payment.id)
  const amounts = { allowedMicros: `${reserveMicros}`, micros: `${reserveMicros}`, judgeMicros: `${judgeMicros}` }
  await reconcile(books, record, actor, {
    index,
    decisionId,
    at: books.now.toISOString(),
    teamId,
    memberId,
    mandateId,
    firstPaymentToPayee,
    ...amounts,
  })
  if (approval) await useApproval(books, approval, payment)
  const data = {
    decisionId,
    incrementUsd: formatUsd(reserveMicros),
    mandateId,
    approvalId: approval?.id,
    rules: describeRules(judgement.notes.rules),
  }
  auditPayment(books, 'payment.incremented', actor, payment, data)
}
