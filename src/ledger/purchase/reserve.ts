import { newId } from '@/core/ids'
import type { HoldCode } from '@/core/reasons'
import { addMs, SECOND_MS, startOf } from '@/core/time'
import type { Approval, Payment } from '@/generated/prisma/client'
import { learnPayee } from '../approvals/learn-payee'
import { moveApproval } from '../approvals/move'
import { payeeOf } from '../approvals/queue'
import { auditPayment } from '../audit-payment'
import type { Books } from '../books/books'
import { actorOf } from '../command'
import { bookMandateUse } from '../mandates/use-mandate'
import { alertOnBudgets } from '../notices/budget-alerts'
import { describeRules } from '../rule-notes'
import { countersOf } from '../spent'
import { findInDoubt } from './earlier-payment'
import type { Judgement } from './judge'
import type { Purchase, PurchaseResult } from './purchase'
import { recordDecision } from './record-decision'
import { termsOf } from './terms-of'

export interface Allowance {
  walletAddress: string
  lifted: HoldCode[]
  /** The purchase's live approval, which this payment uses up. */
  approval?: Approval
  /** The mandate that lifts its holds. */
  mandateId?: string
}

/** Makes the payment, and takes its amount from the budgets. */
export async function reserve(
  books: Books,
  purchase: Purchase,
  judgement: Judgement,
  allowance: Allowance,
): Promise<Extract<PurchaseResult, { kind: 'allowed' }>> {
  const { caller, idempotencyKey } = purchase
  const { spend, notes, balanceMicros } = judgement
  const { lifted, approval, mandateId } = allowance
  if (purchase.payAgain)
    for (const earlier of findInDoubt(books, purchase)) books.payments.update(earlier, { paidAgain: true })

  const id = newId('payment')
  const approvalId = approval?.id
  const detail = { ...purchase.detail, ...notes, mandateId }
  // Under a mandate the decision stays a hold, so that it shows both what policy said and what let it through.
  const decisionId = recordDecision(books, mandateId ? 'hold' : 'allow', {
    caller,
    spend,
    reasons: lifted,
    detail,
    balanceMicros,
    paymentId: id,
    approvalId,
  })
  const payment: Payment = {
    id,
    decisionId,
    idempotencyKey,
    approvalId: approvalId ?? null,
    mandateId: mandateId ?? null,
    teamId: spend.teamId ?? null,
    memberId: spend.memberId ?? null,
    path: spend.path ?? null,
    httpMethod: spend.httpMethod ?? null,
    asset: spend.asset ?? null,
    sellerListed: spend.sellerListed ?? null,
    firstPaymentToHost: spend.firstPaymentToHost ?? null,
    firstPaymentToPayee: spend.firstPaymentToPayee ?? null,
    status: 'authorized',
    delivery: 'unknown',
    walletAddress: allowance.walletAddress,
    nonce: purchase.nonce,
    validBefore: addMs(startOf(books.now, SECOND_MS), judgement.validitySeconds * SECOND_MS),
    clientId: purchase.clientId,
    leaseAt: books.now,
    inDoubt: false,
    paidAgain: false,
    replays: 0,
    httpStatus: null,
    sellerReason: null,
    reportedTransaction: null,
    transaction: null,
    blockNumber: null,
    settledAt: null,
    closedAt: null,
    settledAfterRelease: false,
    createdAt: books.now,
    ...termsOf(purchase, spend),
  }
  books.payments.add(payment)
  books.keys.remember(caller.agentId, idempotencyKey, id)
  const spent = { facts: spend, at: books.now }
  books.counters.raise(countersOf(books, spent), payment.amountMicros)
  alertOnBudgets(books, spent)
  if (approval) await useApproval(books, approval, payment)
  const { policyVersion } = books.settings.of(caller.agentId)
  auditPayment(books, 'payment.authorized', actorOf(caller), payment, {
    policyVersion,
    approvalId,
    mandateId,
    rules: describeRules(notes.rules),
  })
  if (mandateId) bookMandateUse(books, mandateId, payment.amountMicros, 1)
  if (lifted.includes('new_pay_to')) await learnPayee(books, payeeOf(payment), 'approval', { type: 'system' })
  return { kind: 'allowed', payment, candidateIndex: judgement.index }
}

async function useApproval(books: Books, approval: Approval, payment: Payment): Promise<void> {
  if (approval.status === 'pending')
    moveApproval(books, approval, 'approved', { type: 'system' }, { cause: 'hold_gone' })
  books.approvals.update(approval, { paymentId: payment.id })
  // The approval's key may have come to name an earlier payment since.
  const { agentId, idempotencyKey, fingerprint } = approval
  await books.load([{ kind: 'purchase', agentId, idempotencyKey, fingerprint }])
  books.keys.addAlias(payment, idempotencyKey)
}
