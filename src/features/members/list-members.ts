import { memberCap } from '../budgets/bar'
import { readBars } from '../budgets/read-bars'
import { auditorProcedure } from '../procedures/builders'
import { newestFirst, pageSchema, toPage } from '../procedures/page'
import { toMemberView } from './member'

export const list = auditorProcedure.input(pageSchema.prefault({})).query(async ({ ctx, input }) => {
  const query = newestFirst(input, { organizationId: ctx.organizationId })
  const { items, nextCursor } = toPage(await ctx.db.member.findMany({ ...query, include: { user: true } }), input)
  const barsOf = await readBars(ctx, items.map(memberCap), await ctx.ledger.now())
  return { items: items.map((member) => ({ ...toMemberView(member), bars: barsOf(member.id) })), nextCursor }
})
