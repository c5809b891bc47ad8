import { idSchema } from '@/core/schemas'
import { requireAgent } from '../agents/agent'
import { auditorProcedure } from '../procedures/builders'
import { newestFirst, pageSchema, toPage } from '../procedures/page'
import { toKeyView } from './view'

export const list = auditorProcedure.input(pageSchema.extend({ agentId: idSchema })).query(async ({ ctx, input }) => {
  const agent = await requireAgent(ctx, input.agentId)
  const { items, nextCursor } = toPage(await ctx.db.agentKey.findMany(newestFirst(input, { agentId: agent.id })), input)
  return { items: items.map(toKeyView), nextCursor }
})
