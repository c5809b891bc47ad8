import { formatUsd } from '@/core/money'
import type { Scope } from '../agents/agent'

/** Money that a card's merchant gave back, which reopens no cap. Negative where the merchant took it again. */
export interface MerchantRefundView {
  id: string
  amountUsd: string
  createdAt: string
}

export async function readMerchantRefunds(
  { db, organizationId }: Scope,
  paymentId: string,
): Promise<MerchantRefundView[]> {
  const record = await db.cardRecord.findUnique({ where: { paymentId }, select: { stripeId: true } })
  if (!record) return []
  const where = { organizationId, authorizationId: record.stripeId }
  return (await db.cardRefund.findMany({ where, orderBy: { createdAt: 'asc' } })).map((refund) => ({
    id: refund.stripeId,
    amountUsd: formatUsd(refund.amountMicros),
    createdAt: refund.createdAt.toISOString(),
  }))
}
