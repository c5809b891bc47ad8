import { LRUCache } from 'lru-cache'
import { MINUTE_MS } from '@/core/time'
import type { Statement } from '@/ledger/books/sql'
import { busy, type KeyCaller, unknownKey } from '@/ledger/command'
import type { Services } from '@/ledger/services'
import { hashToken } from '@/platform/secrets'
import { createStrangersQueue } from '@/platform/strangers'

export type KeyOwner = Omit<KeyCaller, 'sourceAddress'>

const FIND_KEY: Statement = {
  name: 'find-key',
  text: `WITH key AS (SELECT * FROM agent_keys WHERE hash = $1 AND revoked_at IS NULL),
    used AS (
      UPDATE agent_keys SET last_used_at = now() WHERE id = (
        SELECT id FROM agent_keys WHERE hash = $1 AND revoked_at IS NULL
          AND coalesce(last_used_at < now() - interval '1 minute', true) FOR NO KEY UPDATE SKIP LOCKED))
    SELECT json_build_object('organizationId', organization_id, 'agentId', agent_id, 'keyId', id)::text AS result FROM key`,
}

function hashOf(authorization: string | undefined): string {
  const [, key] = /^Bearer +(bb_agent_\S+) *$/i.exec(authorization ?? '') ?? []
  if (!key) throw unknownKey()
  return hashToken(key)
}

/** A key that was wrong is not looked up again for a while, and one that was never right waits its turn. */
async function lookUp(services: Services, hash: string): Promise<KeyOwner> {
  const { right, wrong, inTurn } = services.once('tried-keys', () => ({
    right: new LRUCache<string, true>({ max: 50_000 }),
    wrong: new LRUCache<string, true>({ max: 1000, ttl: MINUTE_MS }),
    inTurn: createStrangersQueue(),
  }))
  if (wrong.has(hash)) throw unknownKey()
  const read = (): Promise<KeyOwner | null | undefined> => services.ledger.read<KeyOwner>(FIND_KEY, [hash])
  const owner = await (right.get(hash) ? read() : inTurn(read)).catch((error: unknown) => Promise.reject(busy(error)))
  if (!owner) {
    wrong.set(hash, true)
    throw unknownKey()
  }
  right.set(hash, true)
  return owner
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
