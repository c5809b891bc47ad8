import { z } from 'zod'
import { notFound } from '@/core/errors'
import { METHODS } from '@/core/methods'
import { idSchema, textSchema } from '@/core/schemas'
import { ApprovalStatus, type Prisma } from '@/generated/prisma/client'
import { decideApproval, MAX_APPROVALS_PER_GROUP } from '@/ledger/approvals'
import type { Scope } from '../agents/agent'
import { adminProcedure, noInputSchema, readerProcedure } from '../procedures/builders'
import { byIdSchema, newestFirst, pageOf, pageSchema, toPage } from '../procedures/page'
import { router } from '../procedures/trpc'
import { readPending, readWaiting, waitingSchema } from './pending'
import { approvalViewSchema, readApprovalViewer } from './view'

/** `closed` is any status but pending. */
const statusSchema = z.enum([...Object.values(ApprovalStatus), 'closed'])

const listSchema = pageSchema
  .extend({ status: statusSchema.optional(), agentId: idSchema.optional(), method: z.enum(METHODS).optional() })
  .prefault({})

/** The filter that agrees with `approvalStatusAt`: a row can have expired before its stored status says so. */
async function hasStatus(
  scope: Scope,
  status: z.output<typeof statusSchema>,
  now: Date,
): Promise<Prisma.ApprovalWhereInput> {
  const lapsed = { status: { not: 'denied' as const }, paymentId: null, expiresAt: { lte: now } }
  switch (status) {
    case 'pending':
      return { id: { in: (await readPending(scope, now)).map(({ id }) => id) } }
    case 'approved':
      return { status, NOT: lapsed }
    case 'denied':
      return { status }
    case 'expired':
      return { OR: [{ status }, lapsed] }
    case 'closed':
      return { OR: [{ status: { not: 'pending' } }, lapsed] }
  }
}

const list = readerProcedure
  .input(listSchema)
  .output(pageOf(approvalViewSchema))
  .query(async ({ ctx, input }) => {
    const now = await ctx.ledger.now()
    const byStatus = input.status && (await hasStatus(ctx, input.status, now))
    const where = { ...byStatus, organizationId: ctx.organizationId, agentId: input.agentId, method: input.method }
    const { items, nextCursor } = toPage(await ctx.db.approval.findMany(newestFirst(input, where)), input)
    return { items: items.map(await readApprovalViewer(ctx, items, now)), nextCursor }
  })

const get = readerProcedure
  .input(byIdSchema)
  .output(approvalViewSchema)
  .query(async ({ ctx, input }) => {
    const approval = await ctx.db.approval.findFirst({ where: { id: input.id, organizationId: ctx.organizationId } })
    if (!approval) throw notFound('approval')
    const toView = await readApprovalViewer(ctx, [approval], await ctx.ledger.now())
    return toView(approval)
  })

const pendingCount = readerProcedure
  .input(noInputSchema)
  .output(waitingSchema)
  .query(async ({ ctx }) => readWaiting(ctx, await ctx.ledger.now()))

export const verdictSchema = byIdSchema.extend({
  decision: z.enum(['approve', 'deny']),
  note: textSchema(500)
    .nullish()
    .transform((note) => note?.trim() || undefined),
})

const decideSchema = verdictSchema.extend({
  /** Other held payments that the person saw with this one. They get the same decision. */
  alongWith: z.array(idSchema).max(MAX_APPROVALS_PER_GROUP).optional(),
})

const decide = adminProcedure
  .input(decideSchema)
  .output(approvalViewSchema.extend({ decidedIds: z.array(z.string()) }))
  .mutation(({ ctx, input }) =>
    ctx.ledger.record(async (tx) => {
      const { approval, decidedIds } = await decideApproval(tx.books, input, ctx.actor)
      const toView = await readApprovalViewer({ ...ctx, db: tx.db }, [approval], tx.now)
      return { ...toView(approval), decidedIds }
    }),
  )

export const approvalsRouter = router({ list, get, pendingCount, decide })
