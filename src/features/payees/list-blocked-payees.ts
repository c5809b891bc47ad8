import { z } from 'zod'
import { payeeIdSchema } from '@/chains/addresses'
import { readerProcedure } from '../procedures/builders'
import { limitSchema, toPageBy } from '../procedures/page'

const inputSchema = z.strictObject({ limit: limitSchema, cursor: payeeIdSchema.nullish() }).prefault({})

/** In the order of their addresses. */
export const listBlocked = readerProcedure.input(inputSchema).query(async ({ ctx, input }) => {
  const rows = await ctx.db.blockedPayee.findMany({
    where: { organizationId: ctx.organizationId, address: { gt: input.cursor ?? undefined } },
    orderBy: { address: 'asc' },
    take: input.limit + 1,
  })
  const views = rows.map(({ address, createdAt }) => ({ address, createdAt: createdAt.toISOString() }))
  return toPageBy(views, input, ({ address }) => address)
})
