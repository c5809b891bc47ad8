import { LRUCache } from 'lru-cache'
import type { AgentCaller } from '@/core/caller'
import { MINUTE_MS } from '@/core/time'
import type { Statement } from '@/ledger/books/sql'
import { busy, unknownKey } from '@/ledger/command'
import type { Services } from '@/ledger/services'
import { batchLookups } from '@/platform/batch-lookups'
import { hashToken } from '@/platform/secrets'

export type KeyOwner = Omit<AgentCaller, 'type' | 'sourceAddress'>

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

/** A key that was wrong is not looked up again for a while. */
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

/** It may have been revoked since it was last looked up. */
export async function findRecentKey(services: Services, authorization: string | undefined): Promise<KeyOwner> {
  const recent = services.once('recent-keys', () => new LRUCache<string, KeyOwner>({ max: 50_000, ttl: MINUTE_MS }))
  const hash = hashOf(authorization)
  const cached = recent.get(hash)
  if (cached) return cached
  const owner = await lookUp(services, hash)
  recent.set(hash, owner)
  return owner
}
