import { auditorProcedure } from '../procedures/builders'
import { newestFirst, pageSchema, toPage } from '../procedures/page'
import { toInvitationView } from './invitation'

export const list = auditorProcedure.input(pageSchema.prefault({})).query(async ({ ctx, input }) => {
  const now = await ctx.ledger.now()
  const rows = await ctx.db.invitation.findMany(newestFirst(input, { organizationId: ctx.organizationId }))
  const { items, nextCursor } = toPage(rows, input)
  return { items: items.map((invitation) => toInvitationView(invitation, now)), nextCursor }
})
