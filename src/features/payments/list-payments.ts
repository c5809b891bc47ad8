import { z } from 'zod'
import { METHODS } from '@/core/methods'
import { exactHostSchema, idSchema } from '@/core/schemas'
import { MINUTE_MS } from '@/core/time'
import { Delivery, MoneyKind, PaymentStatus } from '@/generated/prisma/enums'
import { readNamesIn } from '../agents/names'
import { readerProcedure } from '../procedures/builders'
import { pageSchema, periodFields, toPage } from '../procedures/page'
import { findPayments } from './find-payments'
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
  const rows = await ctx.services.db.$transaction((snapshot) => findPayments(snapshot, ctx.organizationId, input), {
    isolationLevel: 'RepeatableRead',
    maxWait: 5000,
    timeout: MINUTE_MS,
  })
  const { items, nextCursor } = toPage(rows, input)
  const [nameOf, spenderOf, now] = await Promise.all([
    readNamesIn(ctx, items),
    readSpenders(ctx, items),
    ctx.ledger.now(),
  ])
  return { items: items.map((payment) => toPaymentView(payment, nameOf, spenderOf(payment), now)), nextCursor }
})
