import { z } from 'zod'
import { exactHostSchema, idSchema } from '@/core/schemas'
import { Delivery, MoneyKind, PaymentStatus } from '@/generated/prisma/enums'
import { OPEN_STATUSES } from '@/ledger/payment-state'
import { METHODS } from '@/policy/policy'
import { readNamesIn } from '../agents/names'
import { readerProcedure } from '../procedures/builders'
import { newestFirst, pageSchema, periodFields, toPage } from '../procedures/page'
import { UNKNOWN_REFUNDS, unapprovedPayments } from './filters'
import { readSpenders } from './spender'
import { toPaymentView } from './view'

const inputSchema = pageSchema
  .extend({
    ...periodFields,
    agentId: idSchema.optional(),
    mandateId: idSchema.optional(),
    /** `open` is any status that still reserves budget. */
    status: z.enum([...Object.values(PaymentStatus), 'open']).optional(),
    delivery: z.enum(Delivery).optional(),
    money: z.enum(MoneyKind).optional(),
    host: exactHostSchema.optional(),
    method: z.enum(METHODS).optional(),
    /** Card payments that moved money without approval. */
    unapproved: z.enum(['all', 'unseen']).optional(),
    /** Refunds that Stripe has not shown yet. */
    unknownRefunds: z.boolean().optional(),
  })
  .prefault({})

export const list = readerProcedure.input(inputSchema).query(async ({ ctx, input }) => {
  const { agentId, mandateId, status, delivery, money, host, method, unapproved, unknownRefunds, from, to } = input
  const where = {
    organizationId: ctx.organizationId,
    agentId,
    mandateId,
    status: status === 'open' ? undefined : status,
    // This leads to the small index of open payments.
    closedAt: status === 'open' || (status && OPEN_STATUSES.includes(status)) ? null : undefined,
    delivery,
    money,
    host,
    method,
    AND: [unapproved ? unapprovedPayments(ctx.db, unapproved) : {}, unknownRefunds ? UNKNOWN_REFUNDS : {}],
    createdAt: { gte: from, lt: to },
  }
  const { items, nextCursor } = toPage(await ctx.db.payment.findMany(newestFirst(input, where)), input)
  const [nameOf, spenderOf, now] = await Promise.all([
    readNamesIn(ctx, items),
    readSpenders(ctx, items),
    ctx.ledger.now(),
  ])
  return { items: items.map((payment) => toPaymentView(payment, nameOf, spenderOf(payment), now)), nextCursor }
})
