import { newId } from '@/core/ids'
import { formatUsd } from '@/core/money'
import type { HoldCode } from '@/core/reasons'
import { addMs, SECOND_MS } from '@/core/time'
import type { Approval } from '@/generated/prisma/client'
import { moveApproval } from '../approvals/move'
import { hasRoom, payeeOf, placeOfPayee } from '../approvals/queue'
import type { Books } from '../books/books'
import { actorOf } from '../command'
import { describeTerms } from '../payment-state'
import type { Judgement } from './judge'
import type { Purchase, PurchaseResult } from './purchase'
import { recordDecision } from './record-decision'
import { termsOf } from './terms-of'

/** Asks a person, unless one is being asked already. It reserves nothing. */
export async function hold(
  books: Books,
  purchase: Purchase,
  judgement: Judgement,
  holds: HoldCode[],
  earlier?: Approval,
): Promise<PurchaseResult> {
  const { caller } = purchase
  const { policy, approvalLifetimeSeconds } = books.settingsOf(caller.agentId)
  const thresholdOf = (codes: string[]): bigint | undefined =>
    codes.includes('threshold') ? policy.stepUpMicros : undefined
  if (earlier?.status === 'pending')
    return { kind: 'held', approval: earlier, thresholdMicros: thresholdOf(earlier.holds) }

  const id = newId('approval')
  const { spend, offers, balanceMicros } = judgement
  const terms = termsOf(purchase, spend)
  const place = holds.every((code) => code === 'new_pay_to') ? placeOfPayee(payeeOf(terms)) : id
  if (!(await hasRoom(books, caller.agentId, place))) return { kind: 'refused', code: 'approval_queue_full' }
  if (earlier) moveApproval(books, earlier, 'expired', actorOf(caller), { cause: 'terms_changed' })

  const thresholdMicros = thresholdOf(holds)
  const detail = {
    ...purchase.detail,
    offers,
    thresholdUsd: thresholdMicros === undefined ? undefined : formatUsd(thresholdMicros),
  }
  const decisionId = recordDecision(books, 'hold', {
    caller,
    spend,
    reasons: holds,
    detail,
    balanceMicros,
    approvalId: id,
  })
  const approval: Approval = {
    ...terms,
    id,
    decisionId,
    holds,
    place,
    keyId: caller.keyId,
    idempotencyKey: earlier?.idempotencyKey ?? purchase.idempotencyKey,
    status: 'pending',
    decidedBy: null,
    note: null,
    paymentId: null,
    createdAt: books.now,
    decidedAt: null,
    expiresAt: addMs(books.now, approvalLifetimeSeconds * SECOND_MS),
  }
  books.approvals.add(approval)
  const data = { approvalId: id, decisionId, ...describeTerms(approval), holds }
  books.audit({ type: 'payment.held', actor: actorOf(caller), agentId: caller.agentId, subjectId: id, data })
  return { kind: 'held', approval, thresholdMicros }
}
