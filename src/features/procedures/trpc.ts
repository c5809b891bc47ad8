import { initTRPC } from '@trpc/server'
import type { AppContext } from './context'
import { formatError, rethrowFailure } from './errors'

const trpc = initTRPC.context<AppContext>().create({ errorFormatter: formatError, isDev: false })

export const router = trpc.router

export const baseProcedure = trpc.procedure.use(async ({ ctx, path, next }) => {
  const result = await next()
  return result.ok ? result : rethrowFailure(result.error, path, ctx.services.log)
})
