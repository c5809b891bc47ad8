import { notFound } from '@/core/errors'
import { chooseOrganization } from '../people/membership'
import { personProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'

export const switchOrganization = personProcedure.input(byIdSchema).mutation(async ({ ctx, input }) => {
  const organizationId = input.id
  if (!(await ctx.db.member.count({ where: { organizationId, userId: ctx.session.user.id } })))
    throw notFound('organization')
  await chooseOrganization(ctx.db, ctx.session, organizationId)
  return { organizationId }
})
