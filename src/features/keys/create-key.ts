import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import { newId } from '@/core/ids'
import { idSchema, nameSchema } from '@/core/schemas'
import type { LedgerTx } from '@/ledger/ledger'
import { hashToken, newToken } from '@/platform/secrets'
import { requireUnarchivedAgent } from '../agents/agent'
import { adminProcedure } from '../procedures/builders'
import { type KeyView, toKeyView } from './view'

const MAX_LIVE_KEYS = 100

/** The only place where the key itself is shown. */
export async function createKey(
  tx: LedgerTx,
  actor: Actor,
  { agentId, name }: { agentId: string; name: string },
): Promise<KeyView & { key: string }> {
  const { organizationId } = await requireUnarchivedAgent(tx, agentId)
  if ((await tx.db.agentKey.count({ where: { agentId, revokedAt: null } })) >= MAX_LIVE_KEYS)
    throw fault('conflict', 'too_many_keys', `An agent can have ${MAX_LIVE_KEYS} keys. Revoke one first.`)
  const id = newId('key')
  const key = newToken('bb_agent_')
  const stored = { hash: hashToken(key), lastCharacters: key.slice(-4) }
  const row = await tx.db.agentKey.create({
    data: { id, organizationId, agentId, name, ...stored, createdBy: actor, createdAt: tx.now },
  })
  tx.audit({ type: 'key.created', actor, agentId, subjectId: id, data: { keyId: id, name } })
  return { ...toKeyView(row, 0), key }
}

export const create = adminProcedure
  .input(z.strictObject({ agentId: idSchema, name: nameSchema.default('Key') }))
  .mutation(({ ctx, input }) => ctx.ledger.change((tx) => createKey(tx, ctx.actor, input)))
