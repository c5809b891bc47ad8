import { readerProcedure } from '../procedures/builders'
import { newestFirst, pageSchema, toPage } from '../procedures/page'
import { readTeamViewer } from './view'

export const list = readerProcedure.input(pageSchema.prefault({})).query(async ({ ctx, input }) => {
  const where = { organizationId: ctx.organizationId, id: { in: ctx.visibleTeamIds }, deletedAt: null }
  const { items, nextCursor } = toPage(await ctx.db.team.findMany(newestFirst(input, where)), input)
  return { items: items.map(await readTeamViewer(ctx, items, await ctx.ledger.now())), nextCursor }
})
