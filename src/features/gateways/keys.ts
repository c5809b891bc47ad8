import { actorOf, OPERATOR } from '@/core/caller'
import { fault, notFound } from '@/core/errors'
import { newId } from '@/core/ids'
import { nameSchema } from '@/core/schemas'
import type { GatewayKey } from '@/generated/prisma/client'
import type { Work } from '@/ledger/ledger'
import type { Services } from '@/ledger/services'
import { hashToken, newToken } from '@/platform/secrets'
import { isoOrNull } from '../procedures/view'

// The operator's commands for gateway keys.

type Installation = Pick<Services, 'db' | 'ledger'>

export interface GatewayKeyView {
  id: string
  name: string
  lastCharacters: string
  createdAt: string
  revokedAt: string | null
  /** These three are from the last `gateway.hello` with the key. */
  lastSeenAt: string | null
  url: string | null
  phraseMatches: boolean | null
}

function toKeyView({ id, name, lastCharacters, url, phraseMatches, ...key }: GatewayKey): GatewayKeyView {
  const times = { createdAt: key.createdAt.toISOString(), revokedAt: isoOrNull(key.revokedAt) }
  return { id, name, lastCharacters, ...times, lastSeenAt: isoOrNull(key.lastSeenAt), url, phraseMatches }
}

/** Returns the key's secret. Only its hash is stored, so it cannot be shown again. */
export async function createGatewayKey(
  services: Installation,
  input: { name: string },
): Promise<{ id: string; key: string }> {
  const parsed = nameSchema.safeParse(input.name)
  if (!parsed.success) throw fault('invalid', 'invalid_request', `The name ${parsed.error.issues[0]?.message}.`)
  const [id, key, name] = [newId('gateway'), newToken('bb_gateway_'), parsed.data]
  // The events come first, so that a failure leaves no working key that an audit lacks.
  await recordForUsers(services, (tx) => {
    tx.audit({ type: 'gateway.key_created', actor: actorOf(OPERATOR), subjectId: id, data: { gatewayId: id, name } })
    return Promise.resolve()
  })
  const stored = { hash: hashToken(key), lastCharacters: key.slice(-4), createdAt: await services.ledger.now() }
  await services.db.gatewayKey.create({ data: { id, name, ...stored } })
  return { id, key }
}

/** Oldest first, with the revoked ones. */
export async function listGatewayKeys({ db }: Pick<Services, 'db'>): Promise<GatewayKeyView[]> {
  return (await db.gatewayKey.findMany({ orderBy: [{ createdAt: 'asc' }, { id: 'asc' }] })).map(toKeyView)
}

/** The id of a key that works, found by its secret. */
export async function findGatewayKeyId({ db }: Pick<Services, 'db'>, key: string): Promise<string | undefined> {
  return (await db.gatewayKey.findFirst({ where: { hash: hashToken(key), revokedAt: null } }))?.id
}

/** Safe to repeat: it writes only the events that an interrupted run missed. */
export async function revokeGatewayKey(services: Installation, { id }: { id: string }): Promise<GatewayKeyView> {
  const { db, ledger } = services
  await db.gatewayKey.updateMany({ where: { id, revokedAt: null }, data: { revokedAt: await ledger.now() } })
  const key = await db.gatewayKey.findUnique({ where: { id } })
  if (!key) throw notFound('gateway key')
  // Taking each lock also waits for any batch that read the key just before it was revoked.
  await recordForUsers(services, async (tx) => {
    const event = { type: 'gateway.key_revoked', subjectId: id } as const
    if (await tx.db.auditEvent.count({ where: { organizationId: tx.organizationId, ...event } })) return
    tx.audit({ ...event, actor: actorOf(OPERATOR), data: { gatewayId: id, name: key.name } })
  })
  return toKeyView(key)
}

/** Does the work in each organization that has an agent which pays only through a gateway, one lock at a time. */
async function recordForUsers({ db, ledger }: Installation, work: Work<void>): Promise<void> {
  const organizations = await db.$queryRaw<{ id: string }[]>`
    SELECT DISTINCT organization_id AS id FROM agents
    WHERE archived_at IS NULL AND (wallet_mode = 'gateway' OR policy->>'gatewayOnly' = 'true')`
  const missed: string[] = []
  for (const { id } of organizations) await ledger.record(id, work).catch(() => missed.push(id))
  if (missed.length > 0)
    throw fault('busy', 'busy', `The audit of ${missed.join(', ')} could not be written. Run the command again.`)
}
