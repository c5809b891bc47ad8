import { z } from 'zod'
import { fault } from '@/core/errors'
import type { Permission } from '@/core/roles'
import { refuseCrossSite } from '@/platform/auth/cross-site'
import { enterTenant } from './tenant'
import { baseProcedure } from './trpc'

/** For a procedure without input. With no schema at all, tRPC would silently ignore a filter that a caller sent. */
export const noInputSchema = z.strictObject({}).nullish()

/** Needs no sign-in. */
export const publicProcedure = baseProcedure.use(({ ctx, next }) => {
  refuseCrossSite(ctx.request, ctx.services.settings.publicUrl)
  return next()
})

/** For a signed-in person, outside any organization. */
export const personProcedure = publicProcedure.meta({ needs: 'signIn' }).use(async ({ ctx, next }) => {
  const session = await ctx.readSession()
  if (!session) throw fault('unauthorized', 'unauthorized', 'Sign in first.')
  return next({ ctx: { session } })
})

// The type that tRPC infers here has no name to annotate it with.
const procedureFor = (permission: Permission) =>
  personProcedure
    .meta({ needs: permission })
    .use(async ({ ctx, next }) => next({ ctx: await enterTenant(ctx, ctx.session, permission) }))

export const readerProcedure = procedureFor('read')
export const auditorProcedure = procedureFor('readAll')
export const memberProcedure = procedureFor('freezeLinked')
export const adminProcedure = procedureFor('administer')
export const ownerProcedure = procedureFor('own')
