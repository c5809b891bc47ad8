import { fault } from '@/core/errors'
import { countSignUp } from '@/platform/auth/limits'
import { needsSetup } from '../people/setup-link'
import { publicProcedure } from '../procedures/builders'
import { register, registrationSchema } from './register'

export const signUp = publicProcedure.input(registrationSchema).mutation(async ({ ctx, input }) => {
  if (!ctx.services.settings.openSignUp)
    throw fault('forbidden', 'sign_up_closed', 'This server has no open sign-up. Ask an owner to invite you.')
  // A stranger who came first would use up the operator's set-up link.
  if (await needsSetup(ctx.db)) throw fault('conflict', 'not_set_up', 'This server has not been set up yet.')
  await countSignUp(ctx.services, ctx.request.headers)
  return register(ctx, input)
})
