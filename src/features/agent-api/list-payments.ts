import { formatUsd } from '@/core/money'
import { newestFirst, pageSchema, toPage } from '../procedures/page'
import { agentProcedure } from './procedures'

export const listPayments = agentProcedure.input(pageSchema.prefault({})).query(async ({ ctx, input }) => {
  const rows = await ctx.services.db.payment.findMany(newestFirst(input, { agentId: ctx.caller.agentId }))
  const { items, nextCursor } = toPage(rows, input)
  const payments = items.map((payment) => ({
    intentId: payment.id,
    status: payment.status,
    delivery: payment.delivery,
    amountUsd: formatUsd(payment.amountMicros),
    money: payment.money,
    method: payment.method,
    host: payment.host,
    charge: payment.charge ?? undefined,
    merchantCategory: payment.merchantCategory ?? undefined,
    mandateId: payment.mandateId ?? undefined,
    idempotencyKey: payment.idempotencyKey,
    transaction: payment.transaction ?? undefined,
    createdAt: payment.createdAt.toISOString(),
  }))
  return { payments, nextCursor }
})
