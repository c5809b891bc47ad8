import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import { newId } from '@/core/ids'
import { ROLES } from '@/core/roles'
import { addMs, DAY_MS } from '@/core/time'
import type { LedgerTx } from '@/ledger/ledger'
import { hashToken, newToken } from '@/platform/secrets'
import { emailSchema } from '../people/users'
import { ownerProcedure } from '../procedures/builders'
import { type InvitationView, toInvitationView } from './invitation'
import { revokeInvitation } from './revoke-invitation'

const LIFETIME_DAYS = 7
const MAX_INVITATIONS = 500

const inputSchema = z.strictObject({ email: emailSchema, role: z.enum(ROLES) })

/** It replaces an earlier invitation of the same address. */
export async function createInvitation(
  tx: LedgerTx,
  actor: Actor,
  { email, role }: z.output<typeof inputSchema>,
): Promise<InvitationView & { token: string }> {
  const { db, organizationId, now } = tx
  if (await db.member.count({ where: { organizationId, user: { email } } }))
    throw fault('conflict', 'already_member', `${email} is already a member.`)
  const earlier = await db.invitation.findFirst({ where: { organizationId, email } })
  if (earlier) await revokeInvitation(tx, actor, earlier)
  if ((await db.invitation.count({ where: { organizationId } })) >= MAX_INVITATIONS)
    throw fault('conflict', 'too_many_invitations', `There are ${MAX_INVITATIONS} invitations. Revoke one first.`)

  const id = newId('invitation')
  const token = newToken()
  const expiresAt = addMs(now, LIFETIME_DAYS * DAY_MS)
  const invitation = await db.invitation.create({
    data: { id, organizationId, email, role, tokenHash: hashToken(token), createdAt: now, expiresAt },
  })
  tx.audit({ type: 'invitation.created', actor, subjectId: id, data: { email, role } })
  return { ...toInvitationView(invitation, now), token }
}

export const create = ownerProcedure.input(inputSchema).mutation(async ({ ctx, input }) => {
  const { token, ...invitation } = await ctx.ledger.record((tx) => createInvitation(tx, ctx.actor, input))
  return { ...invitation, url: `${ctx.services.settings.publicUrl}/invite?token=${token}` }
})
