import { z } from 'zod'
import { readerProcedure } from '../procedures/builders'
import { newestFirst, pageSchema, toPage } from '../procedures/page'
import { readBudgets } from './budget'
import { readLinks, toAgentView } from './view'

const inputSchema = pageSchema.extend({ includeArchived: z.boolean().default(false) }).prefault({})

export const list = readerProcedure.input(inputSchema).query(async ({ ctx, input }) => {
  const where = { organizationId: ctx.organizationId, archivedAt: input.includeArchived ? undefined : null }
  const { items, nextCursor } = toPage(await ctx.db.agent.findMany(newestFirst(input, where)), input)
  const now = await ctx.ledger.now()
  const ids = items.map(({ id }) => id)
  const [linksOf, budgetOf] = await Promise.all([readLinks(ctx, items), readBudgets(ctx, ids, now)])
  return { items: items.map((agent) => toAgentView(agent, linksOf(agent), budgetOf, now)), nextCursor }
})
