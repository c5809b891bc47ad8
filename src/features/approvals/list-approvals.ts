import { z } from 'zod'
import { METHODS } from '@/core/methods'
import { idSchema } from '@/core/schemas'
import { ApprovalStatus, type Prisma } from '@/generated/prisma/client'
import type { Scope } from '../agents/agent'
import { readerProcedure } from '../procedures/builders'
import { newestFirst, pageSchema, toPage } from '../procedures/page'
import { readPending } from './pending'
import { readApprovalViewer } from './view'

/** `closed` is any status but pending. */
const statusSchema = z.enum([...Object.values(ApprovalStatus), 'closed'])

const inputSchema = pageSchema
  .extend({ status: statusSchema.optional(), agentId: idSchema.optional(), method: z.enum(METHODS).optional() })
  .prefault({})

/** What `approvalStatusAt` says of a row, as a query. */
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

export const list = readerProcedure.input(inputSchema).query(async ({ ctx, input }) => {
  const now = await ctx.ledger.now()
  const byStatus = input.status && (await hasStatus(ctx, input.status, now))
  const where = { ...byStatus, organizationId: ctx.organizationId, agentId: input.agentId, method: input.method }
  const { items, nextCursor } = toPage(await ctx.db.approval.findMany(newestFirst(input, where)), input)
  return { items: items.map(await readApprovalViewer(ctx, items, now)), nextCursor }
})
