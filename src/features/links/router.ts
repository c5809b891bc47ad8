import { notFound } from '@/core/errors'
import { activeOrganizationSchema, chooseOrganization } from '../people/membership'
import { personProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { router } from '../procedures/trpc'

export const linksRouter = router({
  /** Switches to the person's organization that an approval or a mandate belongs to. */
  follow: personProcedure
    .input(byIdSchema)
    .output(activeOrganizationSchema)
    .mutation(async ({ ctx: { db, session }, input: { id } }) => {
      const memberships = await db.member.findMany({ where: { userId: session.user.id } })
      const where = { id, organizationId: { in: memberships.map(({ organizationId }) => organizationId) } }
      const select = { organizationId: true }
      const found = (await db.approval.findFirst({ where, select })) ?? (await db.mandate.findFirst({ where, select }))
      if (!found) throw notFound('approval or mandate')
      await chooseOrganization(db, session, found.organizationId)
      return { organizationId: found.organizationId }
    }),
})
