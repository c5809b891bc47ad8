import { needsSetup } from '../people/setup-link'
import { publicProcedure } from '../procedures/builders'

export const status = publicProcedure.query(async ({ ctx }) => ({
  needsSetup: await needsSetup(ctx.db),
  openSignUp: ctx.services.settings.openSignUp,
}))
