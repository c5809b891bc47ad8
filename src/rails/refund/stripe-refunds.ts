import type Stripe from 'stripe'
import { z } from 'zod'
import { MICROS_PER_CENT } from '@/core/money'
import type { Payment } from '@/generated/prisma/client'
import type { RefundUpdate } from './progress'

/** Where a refund's metadata names our payment. */
export const PAYMENT_FIELD = 'budgetbrake_payment'

export const centsSchema = z
  .int()
  .min(0)
  .transform((cents) => BigInt(cents) * MICROS_PER_CENT)

/** Stripe's codes are safe to store and to show. Its messages can quote the key. */
export const codeSchema = z.string().regex(/^\w{1,64}$/)

export interface SeenRefund extends RefundUpdate {
  charge: string | null
  micros: bigint
  paymentId?: string
}

export const seenRefundSchema = z
  .object({
    id: z.string().regex(/^\w{1,255}$/),
    amount: centsSchema,
    charge: z.string().nullable(),
    status: codeSchema.nullable(),
    failure_reason: codeSchema.optional().catch(undefined),
    metadata: z.object({ [PAYMENT_FIELD]: codeSchema.optional().catch(undefined) }).nullish(),
  })
  .transform((refund): SeenRefund => ({
    stripeId: refund.id,
    status: refund.status ?? 'pending',
    failureReason: refund.failure_reason,
    charge: refund.charge,
    micros: refund.amount,
    paymentId: refund.metadata?.[PAYMENT_FIELD],
  }))

const pageSchema = z.object({ data: z.array(seenRefundSchema), has_more: z.boolean() })

export function isRefundOf(payment: Pick<Payment, 'id' | 'resource' | 'amountMicros'>, seen: SeenRefund): boolean {
  return seen.paymentId === payment.id && seen.charge === payment.resource && seen.micros === payment.amountMicros
}

/** Oldest first. Each page is parsed, since the SDK returns a 500 whose body has no `error` as a success. */
export async function listRefunds(stripe: Stripe, charge: string): Promise<SeenRefund[]> {
  const refunds: SeenRefund[] = []
  for (;;) {
    const after = refunds.at(-1)?.stripeId
    const page = pageSchema.parse(await stripe.refunds.list({ charge, limit: 100, starting_after: after }))
    refunds.push(...page.data)
    if (!page.has_more || page.data.length === 0) return refunds.reverse()
  }
}
