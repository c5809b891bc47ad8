import { getTRPCErrorFromUnknown, initTRPC, type TRPCError } from '@trpc/server'
import { clamp } from 'es-toolkit'
import { RateLimiterMemory } from 'rate-limiter-flexible'
import type { AgentCaller } from '@/core/caller'
import { fault, isFault } from '@/core/errors'
import type { Services } from '@/ledger/services'
import { metricsOf } from '../metrics/metrics'
import { formatError, rethrowFailure } from '../procedures/errors'
import { findLiveKey, findRecentKey } from './find-key'

export interface AgentContext {
  services: Services
  authorization: string | undefined
  sourceAddress: string
  /** Set where the front door has counted this request's calls: how many more of them are within the key's limit. */
  counted?: { allowed: number }
}

const trpc = initTRPC.context<AgentContext>().create({ errorFormatter: formatError, isDev: false })

export const agentApiRouter = trpc.router

/** Counts a key's calls against its limit, and gives how many of them are within it. */
export async function countCalls(services: Services, keyId: string, calls: number): Promise<number> {
  const points = services.settings.rateLimitPerMinute
  const limiter = services.once('key-rate-limiter', () => new RateLimiterMemory({ points, duration: 60 }))
  const { consumedPoints } = await limiter.penalty(keyId, calls)
  return clamp(points - (consumedPoints - calls), 0, calls)
}

async function admit(
  { services, authorization, sourceAddress, counted }: AgentContext,
  findKey: typeof findLiveKey,
): Promise<AgentCaller> {
  const owner = await findKey(services, authorization)
  const allowed = counted ? counted.allowed-- : await countCalls(services, owner.keyId, 1)
  if (allowed > 0) return { type: 'agent', ...owner, sourceAddress }
  const message = `This key is past its limit of ${services.settings.rateLimitPerMinute} requests a minute. Nothing was decided.`
  throw fault('busy', 'rate_limited', message)
}

function codeOf({ cause, code }: TRPCError): string {
  if (isFault(cause)) return cause.code
  if (cause?.name === 'AbortError') return 'aborted'
  return code === 'INTERNAL_SERVER_ERROR' ? 'internal_error' : 'invalid_request'
}

// One middleware, since tRPC copies the call for each. Its inferred type has no name to annotate it with.
const procedureWith = (findKey: typeof findLiveKey) =>
  trpc.procedure.use(async ({ ctx, path, next }) => {
    const fail = (error: TRPCError): never => {
      metricsOf(ctx.services)?.count({ kind: 'failedCall', code: codeOf(error) })
      return rethrowFailure(error, path, ctx.services.log)
    }
    const caller = await admit(ctx, findKey).catch((cause: unknown) => fail(getTRPCErrorFromUnknown(cause)))
    const result = await next({ ctx: { caller } })
    return result.ok ? result : fail(result.error)
  })

/** Acts for the agent whose key it was called with. */
export const agentProcedure = procedureWith(findLiveKey)

/** For a procedure whose own statement checks the key again, as `ledger.submit` does under the lock. */
export const ledgerProcedure = procedureWith(findRecentKey)
