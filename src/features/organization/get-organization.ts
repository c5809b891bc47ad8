import { readerProcedure } from '../procedures/builders'
import { toOrganizationView } from './view'

export const get = readerProcedure.query(async ({ ctx }) =>
  toOrganizationView(await ctx.db.organization.findUniqueOrThrow({ where: { id: ctx.organizationId } })),
)
