import { z } from 'zod'
import { idSchema } from '@/core/schemas'
import { MandateStatus, type Prisma } from '@/generated/prisma/client'
import { LIVE_MANDATE_STATUSES } from '@/ledger/mandates'
import { readNamesIn } from '../agents/names'
import { readerProcedure } from '../procedures/builders'
import { newestFirst, pageSchema, toPage } from '../procedures/page'
import { toMandateView } from './view'

/** `approved` is active or exhausted, `ended` is rejected, revoked or expired, and `closed` is any but pending. */
const statusSchema = z.enum([...Object.values(MandateStatus), 'approved', 'ended', 'closed'])

const inputSchema = pageSchema.extend({ status: statusSchema.optional(), agentId: idSchema.optional() }).prefault({})

/** What `mandateStatusAt` says of a row, as a query. */
function hasStatus(status: z.output<typeof statusSchema>, now: Date): Prisma.MandateWhereInput {
  const still = (statuses: MandateStatus[]): Prisma.MandateWhereInput => ({
    status: { in: statuses },
    expiresAt: { gt: now },
  })
  switch (status) {
    case 'pending':
    case 'active':
    case 'exhausted':
      return still([status])
    case 'rejected':
    case 'revoked':
      return { status }
    case 'expired':
      return { OR: [{ status }, { status: { in: LIVE_MANDATE_STATUSES }, expiresAt: { lte: now } }] }
    case 'approved':
      return still(['active', 'exhausted'])
    case 'ended':
      return { NOT: still(LIVE_MANDATE_STATUSES) }
    case 'closed':
      return { NOT: still(['pending']) }
  }
}

export const list = readerProcedure.input(inputSchema).query(async ({ ctx, input }) => {
  const now = await ctx.ledger.now()
  const byStatus = input.status && hasStatus(input.status, now)
  const where = { ...byStatus, organizationId: ctx.organizationId, agentId: input.agentId }
  const { items, nextCursor } = toPage(await ctx.db.mandate.findMany(newestFirst(input, where)), input)
  const nameOf = await readNamesIn(ctx, items)
  return { items: items.map((mandate) => toMandateView(mandate, nameOf, now)), nextCursor }
})
