import { STRIPE } from '@/core/audit'
import { formatUsd } from '@/core/money'
import type { CardRefund } from '@/generated/prisma/client'
import type { LedgerTx } from '../transaction'

export interface MerchantRefund extends Omit<
  CardRefund,
  'organizationId' | 'teamId' | 'memberId' | 'paymentId' | 'payTo'
> {
  paymentId?: string
  payTo?: string
}

/** Once for each transaction. No counter moves, or an agent could spend its budget twice by returning what it bought. */
export async function recordMerchantRefund(tx: LedgerTx, refund: MerchantRefund): Promise<void> {
  const { paymentId, merchantName, payTo } = refund
  const select = { teamId: true, memberId: true }
  const spender = paymentId
    ? await tx.db.payment.findUnique({ where: { id: paymentId }, select })
    : await tx.db.agent.findUnique({ where: { id: refund.agentId }, select })
  const row = { ...refund, ...spender, organizationId: tx.organizationId }
  const { count } = await tx.db.cardRefund.createMany({ data: row, skipDuplicates: true })
  if (count === 0) return
  const { agentId, cardId, stripeId: transactionId, money, amountMicros } = refund
  const isReversal = amountMicros < 0n
  const amountUsd = formatUsd(isReversal ? -amountMicros : amountMicros)
  const terms = { method: 'stripe.card', amountUsd, money, resource: merchantName, payTo }
  tx.audit({
    type: isReversal ? 'payment.merchant_refund_reversed' : 'payment.merchant_refunded',
    actor: STRIPE,
    agentId,
    subjectId: paymentId ?? cardId,
    data: { intentId: paymentId, ...terms, cardId, transactionId },
  })
}
