import { z } from 'zod'
import { notFound } from '@/core/errors'
import { formatUsdIfSet } from '@/core/money'
import { ROLES } from '@/core/roles'
import type { Member, User } from '@/generated/prisma/client'
import type { Scope } from '../agents/agent'

export type MemberWithUser = Member & { user: User }

export const memberViewSchema = z.object({
  id: z.string(),
  userId: z.string(),
  name: z.string(),
  email: z.string(),
  role: z.enum(ROLES),
  /** Shared by all the agents linked to the member. Without a cap, those agents cannot pay. */
  dailyCapUsd: z.string().nullable(),
  createdAt: z.string(),
})
export type MemberView = z.infer<typeof memberViewSchema>

export function toMemberView({ id, userId, user, role, dailyCapMicros, createdAt }: MemberWithUser): MemberView {
  const dailyCapUsd = formatUsdIfSet(dailyCapMicros) ?? null
  return { id, userId, name: user.name, email: user.email, role, dailyCapUsd, createdAt: createdAt.toISOString() }
}

export async function requireMember({ db, organizationId }: Scope, id: string): Promise<MemberWithUser> {
  const member = await db.member.findFirst({ where: { id, organizationId }, include: { user: true } })
  if (!member) throw notFound('member')
  return member
}
