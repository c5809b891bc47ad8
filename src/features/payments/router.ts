import { z } from 'zod'
import { notFound } from '@/core/errors'
import { METHODS } from '@/core/methods'
import { DENIAL_CODES, PAYMENT_ERROR_CODES } from '@/core/reasons'
import { exactHostSchema, idSchema, textSchema } from '@/core/schemas'
import { MINUTE_MS } from '@/core/time'
import { MoneyKind } from '@/generated/prisma/client'
import { Delivery, PaymentStatus } from '@/generated/prisma/enums'
import { markPaymentSeen } from '@/ledger/out-of-policy'
import { resolveRefund } from '@/rails/refund/progress'
import { readNamesIn } from '../agents/names'
import { adminProcedure, readerProcedure } from '../procedures/builders'
import { byIdSchema, newestFirst, pageSchema, periodFields, toPage } from '../procedures/page'
import { router } from '../procedures/trpc'
import { readDecisionViewer } from './decision-view'
import { findDenialIds, findPayments } from './find-payments'
import { readPaymentDetail } from './payment-detail'
import { readSpenders, toPaymentView } from './view'

const listSchema = pageSchema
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
    /** Refunds whose outcome Stripe has not confirmed yet. */
    unknownRefunds: z.boolean().optional(),
  })
  .prefault({})

const list = readerProcedure.input(listSchema).query(async ({ ctx, input }) => {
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

const get = readerProcedure.input(byIdSchema).query(({ ctx, input }) => readPaymentDetail(ctx, input.id))

const markSeen = adminProcedure.input(byIdSchema).mutation(async ({ ctx, input: { id } }) => {
  await ctx.ledger.record(({ books }) => markPaymentSeen(books, ctx.actor, id))
  return { id }
})

const resolveSchema = byIdSchema.extend({
  outcome: z.enum(['refunded', 'not_refunded']),
  correct: z.boolean().optional(),
  note: textSchema(500).trim().optional(),
})

const resolve = adminProcedure.input(resolveSchema).mutation(async ({ ctx, input }) => {
  const { id, status } = await ctx.ledger.record(({ books }) => resolveRefund(books, ctx.actor, input))
  return { id, status }
})

const listDenialsSchema = pageSchema
  .extend({
    ...periodFields,
    agentId: idSchema.optional(),
    reason: z.enum([...DENIAL_CODES, ...PAYMENT_ERROR_CODES]).optional(),
    method: z.enum(METHODS).optional(),
    money: z.enum(MoneyKind).optional(),
  })
  .prefault({})

const listDenials = readerProcedure.input(listDenialsSchema).query(async ({ ctx, input }) => {
  const rows = await ctx.db.decision.findMany(newestFirst(input, { id: { in: await findDenialIds(ctx, input) } }))
  const { items, nextCursor } = toPage(rows, input)
  const [nameOf, toView] = await Promise.all([readNamesIn(ctx, items), readDecisionViewer(ctx, items)])
  return {
    items: items.map((denial) => ({ ...toView(denial), agentName: nameOf(denial.agentId) })),
    nextCursor,
  }
})

const getDenial = readerProcedure.input(byIdSchema).query(async ({ ctx, input }) => {
  const where = { id: input.id, organizationId: ctx.organizationId }
  const denial = await ctx.db.decision.findFirst({ where: { ...where, outcome: 'deny' } })
  if (!denial) throw notFound('denial')
  const [nameOf, toView] = await Promise.all([readNamesIn(ctx, [denial]), readDecisionViewer(ctx, [denial])])
  return { ...toView(denial), agentName: nameOf(denial.agentId) }
})

export const paymentsRouter = router({
  list,
  get,
  markSeen,
  resolveRefund: resolve,
  denials: { list: listDenials, get: getDenial },
})
