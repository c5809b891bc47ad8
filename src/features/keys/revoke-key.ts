import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { notFound } from '@/core/errors'
import { endApprovals } from '@/ledger/approvals/end-approvals'
import { endMandates } from '@/ledger/mandates/end-mandates'
import type { LedgerTx } from '@/ledger/transaction'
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

export const revoke = adminProcedure
  .input(byIdSchema.extend({ cancelApprovals: z.boolean().optional() }))
  .mutation(({ ctx, input }) => ctx.ledger.change((tx) => revokeKey(tx, ctx.actor, input)))
