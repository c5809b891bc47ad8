import { createHash } from 'node:crypto'
import { fault } from '@/core/errors'
import { may } from '@/core/roles'
import type { Member } from '@/generated/prisma/client'
import type { Scope } from '../agents/agent'
import { readerProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { isoOrNull } from '../procedures/view'
import { requireMember } from './member'

export interface MemberKey {
  id: string
  name: string
  lastCharacters: string
  lastUsedAt: string | null
  agentId: string
  agentName: string
}

export interface MemberKeys {
  items: MemberKey[]
  /** Changes whenever a key joins or leaves the list. */
  version: string
}

/** The live keys that a person may have a copy of: those they made, and those of the agents linked to them. */
export async function readMemberKeys({ db, organizationId }: Scope, member: Member): Promise<MemberKeys> {
  const keys = await db.agentKey.findMany({
    where: {
      organizationId,
      revokedAt: null,
      OR: [{ createdBy: { path: ['id'], equals: member.userId } }, { agent: { memberId: member.id } }],
    },
    include: { agent: { select: { name: true } } },
    orderBy: [{ agent: { name: 'asc' } }, { createdAt: 'asc' }, { id: 'asc' }],
  })
  const items = keys.map(({ id, name, lastCharacters, lastUsedAt, agentId, agent }) => ({
    id,
    name,
    lastCharacters,
    lastUsedAt: isoOrNull(lastUsedAt),
    agentId,
    agentName: agent.name,
  }))
  const ids = keys.map(({ id }) => id).sort()
  return { items, version: createHash('sha256').update(ids.join()).digest('base64url') }
}

export const keys = readerProcedure.input(byIdSchema).query(async ({ ctx, input }) => {
  if (input.id !== ctx.caller.member.id && !may(ctx.caller.member.role, 'readAll'))
    throw fault('forbidden', 'forbidden', 'A viewer or a member can list only their own keys.')
  return readMemberKeys(ctx, await requireMember(ctx, input.id))
})
