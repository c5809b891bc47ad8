import { auditorProcedure } from '../procedures/builders'
import { newestFirst, pageSchema, toPage } from '../procedures/page'
import { toMemberView } from './member'

export const list = auditorProcedure.input(pageSchema.prefault({})).query(async ({ ctx, input }) => {
  const query = newestFirst(input, { organizationId: ctx.organizationId })
  const { items, nextCursor } = toPage(await ctx.db.member.findMany({ ...query, include: { user: true } }), input)
  return { items: items.map(toMemberView), nextCursor }
})
