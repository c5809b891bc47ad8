import { z } from 'zod'
import { formatUsd, formatUsdIfSet } from '@/core/money'
import { idSchema } from '@/core/schemas'
import type { Payment } from '@/generated/prisma/client'
import { countsAsSpend, feeOf, isInDoubt, viewSplits } from '@/ledger/payment'
import { newestFirst, pageSchema, toPage } from '../procedures/page'
import { agentProcedure } from './procedures'
import { found } from './report'

interface PaymentItem extends Pick<
  Payment,
  'status' | 'delivery' | 'money' | 'method' | 'host' | 'resource' | 'idempotencyKey'
> {
  intentId: string
  amountUsd: string
  /** The part of the amount that is Tempo's fee: its maximum until the payment has settled. */
  feeUsd?: string
  /** Where this is only the fee of a transaction that reverted: the payment that it was to make. */
  feeOfIntentId?: string
  charge?: string
  merchantCategory?: string
  mandateId?: string
  transaction?: string
  createdAt: string
}

function toItem(payment: Payment): PaymentItem {
  return {
    intentId: payment.id,
    status: payment.status,
    delivery: payment.delivery,
    amountUsd: formatUsd(payment.amountMicros),
    feeUsd: formatUsdIfSet(feeOf(payment)),
    feeOfIntentId: payment.feeOfId ?? undefined,
    money: payment.money,
    method: payment.method,
    host: payment.host,
    resource: payment.resource,
    charge: payment.facts.charge,
    merchantCategory: payment.facts.merchantCategory,
    mandateId: payment.mandateId ?? undefined,
    idempotencyKey: payment.idempotencyKey,
    transaction: payment.transaction ?? undefined,
    createdAt: payment.createdAt.toISOString(),
  }
}

export const listPayments = agentProcedure.input(pageSchema.prefault({})).query(async ({ ctx, input }) => {
  const rows = await ctx.services.db.payment.findMany(newestFirst(input, { agentId: ctx.caller.agentId }))
  const { items, nextCursor } = toPage(rows, input)
  return { payments: items.map(toItem), nextCursor }
})

export const getPayment = agentProcedure.input(z.object({ intentId: idSchema })).query(async ({ ctx, input }) => {
  const { db, ledger } = ctx.services
  const payment = found(await db.payment.findFirst({ where: { id: input.intentId, agentId: ctx.caller.agentId } }))
  return {
    ...toItem(payment),
    network: payment.network ?? undefined,
    payTo: payment.payTo ?? undefined,
    splits: payment.facts.splits && viewSplits(payment),
    httpStatus: payment.client.httpStatus,
    countsAsSpend: countsAsSpend(payment),
    // Nobody delivers a card payment or a fee, and one that lapsed leaves no doubt.
    inDoubt:
      payment.method !== 'stripe.card' &&
      !payment.feeOfId &&
      countsAsSpend(payment) &&
      isInDoubt(payment, await ledger.now()),
    approvalId: payment.approvalId ?? undefined,
    validBefore: payment.validBefore?.toISOString(),
    settledAt: payment.settledAt?.toISOString(),
  }
})
