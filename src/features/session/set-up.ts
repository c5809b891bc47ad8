import { fault } from '@/core/errors'
import type { Queries } from '@/platform/database'
import { hashToken } from '@/platform/secrets'
import { needsSetup, setupTokenOf } from '../people/setup-link'
import { tokenSchema } from '../people/token'
import { publicProcedure } from '../procedures/builders'
import { register, registrationSchema } from './register'

async function requireNoUser(db: Queries): Promise<void> {
  if (!(await needsSetup(db))) throw fault('conflict', 'already_set_up', 'This server is set up. Sign in instead.')
}

export const setUp = publicProcedure
  .input(registrationSchema.extend({ token: tokenSchema }))
  .mutation(async ({ ctx, input }) => {
    await requireNoUser(ctx.db)
    // Hashes are compared, so that the time it takes tells nothing of the token.
    if (hashToken(input.token) !== hashToken(setupTokenOf(ctx.services.settings.secret)))
      throw fault('forbidden', 'invalid_link', 'This is not the set-up link. Use the one that the server printed.')
    return register(ctx, input, async (tx) => {
      // Of two who use the link at once, the second waits here and then finds the first.
      await tx.db.$executeRaw`LOCK TABLE users IN EXCLUSIVE MODE`
      await requireNoUser(tx.db)
    })
  })
