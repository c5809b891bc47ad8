import type { Actor } from '@/core/audit'
import { fault, notFound } from '@/core/errors'
import { formatUsdIfSet } from '@/core/money'
import type { Role } from '@/core/roles'
import type { Member, User } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Scope } from '../agents/agent'
import { revokeInvitationsBy } from '../invitations/revoke-invitation'

export type MemberWithUser = Member & { user: User }

export interface MemberView {
  id: string
  userId: string
  name: string
  email: string
  role: Role
  /** Over all their linked agents. Without one, those pay nothing. */
  dailyCapUsd: string | null
  createdAt: string
}

export function toMemberView({ id, userId, user, role, dailyCapMicros, createdAt }: MemberWithUser): MemberView {
  const dailyCapUsd = formatUsdIfSet(dailyCapMicros) ?? null
  return { id, userId, name: user.name, email: user.email, role, dailyCapUsd, createdAt: createdAt.toISOString() }
}

export async function requireMember({ db, organizationId }: Scope, id: string): Promise<MemberWithUser> {
  const member = await db.member.findFirst({ where: { id, organizationId }, include: { user: true } })
  if (!member) throw notFound('member')
  return member
}

/** Comes before a member loses their role, whichever it is. */
export async function stepDown(tx: LedgerTx, actor: Actor, member: Member): Promise<void> {
  if (member.role !== 'owner') return
  const owners = await tx.db.member.count({ where: { organizationId: tx.organizationId, role: 'owner' } })
  if (owners === 1) throw fault('conflict', 'last_owner', 'An organization needs an owner. Make another owner first.')
  // They have seen those links, and could come back through one.
  await revokeInvitationsBy(tx, actor, member.userId)
}
