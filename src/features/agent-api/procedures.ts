import { initTRPC } from '@trpc/server'
import { RateLimiterMemory } from 'rate-limiter-flexible'
import { fault } from '@/core/errors'
import type { Caller } from '@/ledger/command'
import type { Services } from '@/ledger/services'
import { formatError, rethrowFailure } from '../procedures/errors'
import { findLiveKey, findRecentKey } from './find-key'

export interface AgentContext {
  services: Services
  authorization: string | undefined
  sourceAddress: string
}

const trpc = initTRPC.context<AgentContext>().create({ errorFormatter: formatError, isDev: false })

export const agentApiRouter = trpc.router

async function admit(
  { services, authorization, sourceAddress }: AgentContext,
  findKey: typeof findLiveKey,
): Promise<Caller> {
  const owner = await findKey(services, authorization)
  const points = services.settings.rateLimitPerMinute
  const limiter = services.once('key-rate-limiter', () => new RateLimiterMemory({ points, duration: 60 }))
  await limiter.consume(owner.keyId).catch(() => {
    throw fault(
      'busy',
      'rate_limited',
      `This key is past its limit of ${points} requests a minute. Nothing was decided.`,
    )
  })
  return { ...owner, sourceAddress }
}

const reported = trpc.procedure.use(async ({ ctx, path, next }) => {
  const result = await next()
  return result.ok ? result : rethrowFailure(result.error, path, ctx.services.log)
})

/** Acts for the agent whose key it was called with. */
export const agentProcedure = reported.use(async ({ ctx, next }) =>
  next({ ctx: { caller: await admit(ctx, findLiveKey) } }),
)

/** For a procedure that does nothing but through `ledger.submit`, which checks the key again under the lock. */
export const ledgerProcedure = reported.use(async ({ ctx, next }) =>
  next({ ctx: { caller: await admit(ctx, findRecentKey) } }),
)
