import { notFound } from '@/core/errors'
import { readNamesIn } from '../agents/names'
import { readerProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { readDecisionViewer } from './decision-view'

export const getDenial = readerProcedure.input(byIdSchema).query(async ({ ctx, input }) => {
  const where = { id: input.id, organizationId: ctx.organizationId }
  const denial = await ctx.db.decision.findFirst({ where: { ...where, outcome: 'deny' } })
  if (!denial) throw notFound('denial')
  const [nameOf, toView] = await Promise.all([readNamesIn(ctx, [denial]), readDecisionViewer(ctx, [denial])])
  return { ...toView(denial), agentName: nameOf(denial.agentId) }
})
