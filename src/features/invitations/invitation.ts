import { fault } from '@/core/errors'
import type { Role } from '@/core/roles'
import type { Invitation, Organization } from '@/generated/prisma/client'
import type { Queries } from '@/platform/database'
import { hashToken } from '@/platform/secrets'

export interface InvitationView {
  id: string
  email: string
  role: Role
  expired: boolean
  createdAt: string
  expiresAt: string
}

export function toInvitationView({ id, email, role, createdAt, expiresAt }: Invitation, now: Date): InvitationView {
  const expired = expiresAt <= now
  return { id, email, role, expired, createdAt: createdAt.toISOString(), expiresAt: expiresAt.toISOString() }
}

export async function requireInvitation(
  db: Queries,
  token: string,
  now: Date,
): Promise<Invitation & { organization: Organization }> {
  const where = { tokenHash: hashToken(token), expiresAt: { gt: now } }
  const invitation = await db.invitation.findFirst({ where, include: { organization: true } })
  if (invitation) return invitation
  throw fault('not_found', 'invalid_link', 'This invitation was used, was revoked or has expired. Ask for a new one.')
}
