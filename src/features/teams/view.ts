import type { Team } from '@/generated/prisma/client'
import type { Work } from '@/ledger/ledger'
import type { Reader, Scope } from '../agents/agent'
import type { Tenant } from '../procedures/tenant'
import { isoOrNull } from '../procedures/view'
import { readRuleViewer, type RuleView } from '../rules/view'

export interface TeamView {
  id: string
  name: string
  rulesVersion: number
  /** Of those that are not archived. */
  agentCount: number
  memberCount: number
  rules: RuleView[]
  frozenAt: string | null
  createdAt: string
}

/** Reads what the views of these teams need, and gives the function that makes them. */
export async function readTeamViewer(reader: Reader, teams: Team[], now: Date): Promise<(team: Team) => TeamView> {
  const { db, organizationId } = reader
  const teamId = { in: teams.map(({ id }) => id) }
  const [rules, agents, members] = await Promise.all([
    db.rule.findMany({ where: { organizationId, scopeId: teamId }, orderBy: { name: 'asc' } }),
    db.agent.groupBy({ by: ['teamId'], where: { organizationId, teamId, archivedAt: null }, _count: true }),
    db.teamMember.groupBy({ by: ['teamId'], where: { teamId }, _count: true }),
  ])
  const toRuleView = await readRuleViewer(reader, rules, now)
  return ({ id, name, rulesVersion, frozenAt, createdAt }) => ({
    id,
    name,
    rulesVersion,
    agentCount: agents.find((group) => group.teamId === id)?._count ?? 0,
    memberCount: members.find((group) => group.teamId === id)?._count ?? 0,
    rules: rules.filter(({ scopeId }) => scopeId === id).map(toRuleView),
    frozenAt: isoOrNull(frozenAt),
    createdAt: createdAt.toISOString(),
  })
}

export async function readTeamView(ctx: Tenant & Scope, team: Team): Promise<TeamView> {
  const toView = await readTeamViewer(ctx, [team], await ctx.ledger.now())
  return toView(team)
}

/** Changes a team under the lock, and reads its figures once the lock is free again. */
export async function changeTeam(ctx: Tenant & Scope, work: Work<Team>): Promise<TeamView> {
  return readTeamView(ctx, await ctx.ledger.change(work))
}
