import { getTRPCErrorFromUnknown, initTRPC, type TRPCError } from '@trpc/server'
import { clamp } from 'es-toolkit'
import { LRUCache } from 'lru-cache'
import { RateLimiterMemory } from 'rate-limiter-flexible'
import type { AgentCaller } from '@/core/caller'
import { fault, isFault } from '@/core/errors'
import { MINUTE_MS } from '@/core/time'
import type { Statement } from '@/ledger/books/sql'
import { busy, unknownKey } from '@/ledger/command'
import type { Services } from '@/ledger/services'
import { batchLookups } from '@/platform/batch-lookups'
import { hashToken } from '@/platform/secrets'
import { metricsOf } from '../metrics/metrics'
import { formatError, rethrowFailure } from '../procedures/errors'

type KeyOwner = Omit<AgentCaller, 'type' | 'sourceAddress'>

const FIND_KEYS: Statement = {
  name: 'find-keys',
  text: `WITH keys AS (
      SELECT k.* FROM json_array_elements_text($1::json) AS wanted(hash) JOIN agent_keys k USING (hash) WHERE revoked_at IS NULL),
    used AS (
      UPDATE agent_keys SET last_used_at = now() WHERE id = ANY(ARRAY(
        SELECT id FROM agent_keys WHERE id = ANY(ARRAY(SELECT id FROM keys))
          AND coalesce(last_used_at < now() - interval '1 minute', true) FOR NO KEY UPDATE SKIP LOCKED)))
    SELECT to_json(ARRAY(
      SELECT json_build_array(hash, json_build_object('organizationId', organization_id, 'agentId', agent_id, 'keyId', id))
      FROM keys))::text AS result`,
}

function hashOf(authorization: string | undefined): string {
  const [, key] = /^Bearer +(bb_agent_\S+) *$/i.exec(authorization ?? '') ?? []
  if (!key) throw unknownKey()
  return hashToken(key)
}

/** An unknown key is remembered for a minute, so that repeating it costs no query. */
async function lookUp(services: Services, hash: string): Promise<KeyOwner> {
  const { wrong, find } = services.once('key-lookups', () => ({
    wrong: new LRUCache<string, true>({ max: 1000, ttl: MINUTE_MS }),
    find: batchLookups(
      async (hashes) => new Map(await services.ledger.read<[string, KeyOwner][]>(FIND_KEYS, [JSON.stringify(hashes)])),
    ),
  }))
  if (wrong.has(hash)) throw unknownKey()
  const owner = await find(hash).catch((error: unknown) => Promise.reject<never>(busy(error)))
  if (owner) return owner
  wrong.set(hash, true)
  throw unknownKey()
}

export function findLiveKey(services: Services, authorization: string | undefined): Promise<KeyOwner> {
  return lookUp(services, hashOf(authorization))
}

/** Answers from a cache, so the key may have been revoked within the last minute. */
export async function findRecentKey(services: Services, authorization: string | undefined): Promise<KeyOwner> {
  const recent = services.once('recent-keys', () => new LRUCache<string, KeyOwner>({ max: 50_000, ttl: MINUTE_MS }))
  const hash = hashOf(authorization)
  const cached = recent.get(hash)
  if (cached) return cached
  const owner = await lookUp(services, hash)
  recent.set(hash, owner)
  return owner
}

export interface AgentContext {
  services: Services
  authorization: string | undefined
  sourceAddress: string
  /** Set if the front door has already rate-limited this request: how many of its remaining calls are allowed. */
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

async function authenticate(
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
    const caller = await authenticate(ctx, findKey).catch((cause: unknown) => fail(getTRPCErrorFromUnknown(cause)))
    const result = await next({ ctx: { caller } })
    return result.ok ? result : fail(result.error)
  })

/** Acts for the agent whose key it was called with. */
export const agentProcedure = procedureWith(findLiveKey)

/** For a procedure whose own statement checks the key again, as `ledger.submit` does under the lock. */
export const ledgerProcedure = procedureWith(findRecentKey)
