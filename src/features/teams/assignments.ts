import type { Actor } from '@/core/audit'
import type { Agent, Team } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { requireUnarchivedAgent } from '../agents/agent'
import { type MemberWithUser, requireMember } from '../members/member'
import { requireTeam } from './team'

export function auditMove(
  tx: LedgerTx,
  actor: Actor,
  type: 'team.agent_assigned' | 'team.agent_removed',
  team: Team,
  agentId: string,
): void {
  tx.audit({ type, actor, agentId, subjectId: team.id, data: { name: team.name } })
}

/** Moves an agent to a team, or out of its team with null. Past payments stay charged to the earlier team. */
export async function setAgentTeam(
  tx: LedgerTx,
  actor: Actor,
  { agentId, teamId }: { agentId: string; teamId: string | null },
): Promise<Agent> {
  const agent = await requireUnarchivedAgent(tx, agentId)
  if (agent.teamId === teamId) return agent
  if (agent.teamId) auditMove(tx, actor, 'team.agent_removed', await requireTeam(tx, agent.teamId), agentId)
  if (teamId) auditMove(tx, actor, 'team.agent_assigned', await requireTeam(tx, teamId), agentId)
  return tx.db.agent.update({ where: { id: agentId }, data: { teamId } })
}

interface TeamMembership {
  /** The team. */
  id: string
  memberId: string
}

function membershipData(team: Team, { id, user }: MemberWithUser): object {
  return { name: team.name, memberId: id, memberName: user.name, email: user.email }
}

/** Membership lets a person see the team. It grants nothing else. */
export async function addTeamMember(tx: LedgerTx, actor: Actor, { id, memberId }: TeamMembership): Promise<Team> {
  const team = await requireTeam(tx, id)
  const member = await requireMember(tx, memberId)
  const data = { organizationId: tx.organizationId, teamId: id, memberId }
  const { count } = await tx.db.teamMember.createMany({ data, skipDuplicates: true })
  if (count > 0) tx.audit({ type: 'team.member_added', actor, subjectId: id, data: membershipData(team, member) })
  return team
}

export async function removeTeamMember(tx: LedgerTx, actor: Actor, { id, memberId }: TeamMembership): Promise<Team> {
  const team = await requireTeam(tx, id)
  const member = await requireMember(tx, memberId)
  const { count } = await tx.db.teamMember.deleteMany({ where: { teamId: id, memberId } })
  if (count > 0) tx.audit({ type: 'team.member_removed', actor, subjectId: id, data: membershipData(team, member) })
  return team
}
