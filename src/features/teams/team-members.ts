import type { z } from 'zod'
import type { Actor } from '@/core/audit'
import { idSchema } from '@/core/schemas'
import type { Team } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { type MemberWithUser, requireMember } from '../members/member'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { requireTeam } from './team'
import { changeTeam } from './view'

const inputSchema = byIdSchema.extend({ memberId: idSchema })
type Input = z.output<typeof inputSchema>

function describe(team: Team, { id, user }: MemberWithUser): object {
  return { name: team.name, memberId: id, memberName: user.name, email: user.email }
}

/** Being in a team only lets a person see it. */
export async function addTeamMember(tx: LedgerTx, actor: Actor, { id, memberId }: Input): Promise<Team> {
  const team = await requireTeam(tx, id)
  const member = await requireMember(tx, memberId)
  const data = { organizationId: tx.organizationId, teamId: id, memberId }
  const { count } = await tx.db.teamMember.createMany({ data, skipDuplicates: true })
  if (count > 0) tx.audit({ type: 'team.member_added', actor, subjectId: id, data: describe(team, member) })
  return team
}

export async function removeTeamMember(tx: LedgerTx, actor: Actor, { id, memberId }: Input): Promise<Team> {
  const team = await requireTeam(tx, id)
  const member = await requireMember(tx, memberId)
  const { count } = await tx.db.teamMember.deleteMany({ where: { teamId: id, memberId } })
  if (count > 0) tx.audit({ type: 'team.member_removed', actor, subjectId: id, data: describe(team, member) })
  return team
}

export const addMember = adminProcedure
  .input(inputSchema)
  .mutation(({ ctx, input }) => changeTeam(ctx, (tx) => addTeamMember(tx, ctx.actor, input)))

export const removeMember = adminProcedure
  .input(inputSchema)
  .mutation(({ ctx, input }) => changeTeam(ctx, (tx) => removeTeamMember(tx, ctx.actor, input)))
