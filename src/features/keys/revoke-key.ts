import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { notFound } from '@/core/errors'
import { endApprovals } from '@/ledger/approvals'
import type { LedgerTx } from '@/ledger/ledger'
import { endMandates } from '@/ledger/mandates'
import { countLiveMandatesByKey } from '../mandates/counts'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { type KeyView, toKeyView } from './view'

export async function revokeKey(
  tx: LedgerTx,
  actor: Actor,
  { id, cancelApprovals = true }: { id: string; cancelApprovals?: boolean },
): Promise<KeyView & { cancelledApprovals: number; cancelledMandates: number }> {
  let key = await tx.db.agentKey.findFirst({ where: { id, organizationId: tx.organizationId } })
  if (!key) throw notFound('key')
  if (!key.revokedAt) {
    key = await tx.db.agentKey.update({ where: { id }, data: { revokedAt: tx.now } })
    tx.audit({ type: 'key.revoked', actor, agentId: key.agentId, subjectId: id, data: { keyId: id, name: key.name } })
  }
  const cancelledApprovals = cancelApprovals
    ? await endApprovals(tx.books, (approval) => approval.keyId === id, 'key_revoked', actor)
    : 0
  const cancelledMandates = cancelApprovals ? await endMandates(tx, { keyId: id }, 'key_revoked', actor) : 0
  const liveMandates = cancelApprovals ? 0 : ((await countLiveMandatesByKey(tx, key.agentId, tx.now)).get(id) ?? 0)
  return { ...toKeyView(key, liveMandates), cancelledApprovals, cancelledMandates }
}

/** Revokes the live keys of a person who is leaving, with the approvals and mandates that those keys asked for. */
export async function revokeMemberKeys(
  tx: LedgerTx,
  actor: Actor,
  keys: Pick<KeyView, 'id' | 'agentId' | 'name'>[],
): Promise<void> {
  const ids = new Set(keys.map(({ id }) => id))
  await tx.db.agentKey.updateMany({ where: { id: { in: [...ids] } }, data: { revokedAt: tx.now } })
  for (const { id, agentId, name } of keys)
    tx.audit({ type: 'key.revoked', actor, agentId, subjectId: id, data: { keyId: id, name, cause: 'member_removed' } })
  await endApprovals(tx.books, ({ keyId }) => keyId !== null && ids.has(keyId), 'key_revoked', actor)
  await endMandates(tx, { keyId: { in: [...ids] } }, 'key_revoked', actor)
}

export const revoke = adminProcedure
  .input(byIdSchema.extend({ cancelApprovals: z.boolean().optional() }))
  .mutation(({ ctx, input }) => ctx.ledger.change((tx) => revokeKey(tx, ctx.actor, input)))
