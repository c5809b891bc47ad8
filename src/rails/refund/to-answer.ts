import { formatUsd } from '@/core/money'
import type { Payment } from '@/generated/prisma/client'
import { countsAsSpend } from '@/ledger/payment'
import { type DeniedAnswer, toErrorAnswer, type Wording } from '../answers'
import { awaitsApprovalAtStripe } from './progress'
import { type BookedRefund, isUnknownRefund } from './rail'
import type { RefundAnswer } from './schemas'

const RETRY_AFTER_SECONDS = 10

const AWAITING_APPROVAL = {
  message:
    'Stripe holds this refund until a person approves it in Stripe, and then makes it by itself. Its budget stays reserved.',
  retryAfterSeconds: 300,
}

export const WORDING: Wording = {
  method_not_allowed: 'This agent may not make refunds',
  pay_to_denied: "The customer is on the organization's block list",
  currency_not_supported: 'Only a charge in USD can be refunded',
  amount_exceeds_per_transaction: "With the charge's earlier refunds, it is above the maximum for one payment",
  already_paid: 'This refund was already made.',
  payment_expired: "This key's refund was not made or has failed, and its budget was returned.",
  payment_outcome_unknown: 'Stripe has yet to show whether this refund was made. Its budget stays reserved.',
}

export function toUnknown(payment: Payment): DeniedAnswer {
  const refused = toErrorAnswer(
    { kind: 'error', code: 'payment_outcome_unknown', payment },
    payment.idempotencyKey,
    WORDING,
  )
  return { ...refused, retryAfterSeconds: RETRY_AFTER_SECONDS }
}

/** What became of a refund that was allowed. */
export function toOutcome({ payment, refund }: BookedRefund, replayed: boolean): RefundAnswer {
  if (isUnknownRefund(payment))
    return { ...toUnknown(payment), ...(awaitsApprovalAtStripe(refund) && AWAITING_APPROVAL) }
  const { id: intentId, idempotencyKey } = payment
  const named = { intentId, idempotencyKey, amountUsd: formatUsd(payment.amountMicros) }
  if (!countsAsSpend(payment)) {
    const message = `The refund was not made (${refund.problem}), and its budget was returned.`
    return { decision: 'deny', reasons: ['refund_failed'], replayed: false, error: 'refund_failed', message, ...named }
  }
  return {
    decision: 'allow',
    reasons: [],
    replayed,
    ...named,
    mandateId: payment.mandateId ?? undefined,
    charge: payment.resource,
    refundId: refund.stripeId,
    refundStatus: refund.stripeStatus,
  }
}
