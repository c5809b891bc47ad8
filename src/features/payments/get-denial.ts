import { notFound } from '@/core/errors'
import { readNamesIn } from '../agents/names'
import { readerProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { toDecisionView } from './decision-view'

export const getDenial = readerProcedure.input(byIdSchema).query(async ({ ctx, input }) => {
  const where = { id: input.id, organizationId: ctx.organizationId }
  const denial = await ctx.db.decision.findFirst({ where: { ...where, outcome: 'deny' } })
  if (!denial) throw notFound('denial')
  const nameOf = await readNamesIn(ctx, [denial])
  return { ...toDecisionView(denial), agentName: nameOf(denial.agentId) }
})
