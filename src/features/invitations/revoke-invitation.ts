import type { Actor } from '@/core/audit'
import { notFound } from '@/core/errors'
import type { LedgerTx } from '@/ledger/ledger'
import { ownerProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'

export async function revokeInvitation(tx: LedgerTx, actor: Actor, { id }: { id: string }): Promise<{ id: string }> {
  const invitation = await tx.db.invitation.findFirst({ where: { id, organizationId: tx.organizationId } })
  if (!invitation) throw notFound('invitation')
  await tx.db.invitation.delete({ where: { id } })
  const { email, role } = invitation
  tx.audit({ type: 'invitation.revoked', actor, subjectId: id, data: { email, role } })
  return { id }
}

/** Revokes those that one person made, as the audit tells. */
export async function revokeInvitationsBy(tx: LedgerTx, actor: Actor, userId: string): Promise<void> {
  const made = await tx.db.$queryRaw<{ id: string }[]>`
    SELECT i.id FROM invitations i JOIN audit_events e ON e.subject_id = i.id
    WHERE i.organization_id = ${tx.organizationId} AND e.type = 'invitation.created' AND e.actor->>'id' = ${userId}`
  for (const invitation of made) await revokeInvitation(tx, actor, invitation)
}

export const revoke = ownerProcedure
  .input(byIdSchema)
  .mutation(({ ctx, input }) => ctx.ledger.record((tx) => revokeInvitation(tx, ctx.actor, input)))
