import { z } from 'zod'
import { exactHostSchema, idSchema } from '@/core/schemas'
import { Delivery, MoneyKind, PaymentStatus } from '@/generated/prisma/enums'
import { OPEN_STATUSES } from '@/ledger/payment-state'
import { readNamesIn } from '../agents/names'
import { readerProcedure } from '../procedures/builders'
import { newestFirst, pageSchema, periodFields, toPage } from '../procedures/page'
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
  })
  .prefault({})

export const list = readerProcedure.input(inputSchema).query(async ({ ctx, input }) => {
  const { agentId, mandateId, status, delivery, money, host, from, to } = input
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
