import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import { newId } from '@/core/ids'
import type { Team } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Precount } from '@/ledger/limits/count-limit'
import type { Holder, RuleDraft } from '@/policy/rules/rule'
import { freezeAgentsOf } from '../agents/freeze-agent'
import { changesBetween } from '../procedures/changes'
import { dropRule, insertRule } from '../rules/change-rules'
import { newRuleSetVersion } from '../rules/versions'
import { addTeamMember, auditMove, setAgentTeam } from './assignments'
import { MAX_TEAMS, requireFreeTeamName, requireTeam } from './team'

export interface NewTeam {
  /** Set when the caller has already summed past spending for the team's limits, under this id. */
  id?: string
  name: string
  rules?: RuleDraft[]
  agentIds?: string[]
  memberIds?: string[]
}

export async function createTeam(tx: LedgerTx, actor: Actor, input: NewTeam, precount?: Precount): Promise<Team> {
  const { db, organizationId } = tx
  const { id = newId('team'), name, rules = [], agentIds = [], memberIds = [] } = input
  await requireFreeTeamName(tx, name)
  if ((await db.team.count({ where: { organizationId, deletedAt: null } })) >= MAX_TEAMS)
    throw fault('conflict', 'too_many_teams', `An organization can have ${MAX_TEAMS} teams. Delete one first.`)

  await db.team.create({ data: { id, organizationId, name, createdAt: tx.now } })
  tx.audit({ type: 'team.created', actor, subjectId: id, data: { name } })
  const holder: Holder = { scope: 'team', scopeId: id }
  for (const rule of rules) await insertRule(tx, actor, holder, rule, { precount })
  if (rules.length > 0) await newRuleSetVersion(tx, actor, holder)
  for (const agentId of agentIds) await setAgentTeam(tx, actor, { agentId, teamId: id })
  for (const memberId of memberIds) await addTeamMember(tx, actor, { id, memberId })
  return requireTeam(tx, id)
}

export async function renameTeam(
  tx: LedgerTx,
  actor: Actor,
  { id, name }: { id: string; name: string },
): Promise<Team> {
  const before = await requireTeam(tx, id)
  if (before.name === name) return before
  await requireFreeTeamName(tx, name)
  const team = await tx.db.team.update({ where: { id }, data: { name } })
  tx.audit({ type: 'team.updated', actor, subjectId: id, data: { name, changes: changesBetween(before, team) } })
  return team
}

export async function setTeamFrozen(
  tx: LedgerTx,
  actor: Actor,
  { id, frozen }: { id: string; frozen: boolean },
): Promise<Team> {
  const team = await requireTeam(tx, id)
  if (frozen === (team.frozenAt !== null)) return team
  tx.audit({ type: frozen ? 'team.frozen' : 'team.unfrozen', actor, subjectId: id, data: { name: team.name } })
  return tx.db.team.update({ where: { id }, data: { frozenAt: frozen ? tx.now : null } })
}

/** Marks a team as deleted, permanently. Its row stays, to give its name to past payments, events and rule versions. */
export async function deleteTeam(tx: LedgerTx, actor: Actor, { id }: { id: string }): Promise<{ id: string }> {
  const { db, organizationId } = tx
  const team = await requireTeam(tx, id)
  // Deleting a frozen team must not let its agents pay again.
  if (team.frozenAt) await freezeAgentsOf(tx, actor, { teamId: id }, 'team_deleted')
  const agents = await db.agent.updateManyAndReturn({
    where: { organizationId, teamId: id },
    data: { teamId: null },
    select: { id: true },
  })
  for (const agent of agents) auditMove(tx, actor, 'team.agent_removed', team, agent.id)

  const members = await db.teamMember.findMany({ where: { teamId: id } })
  await db.teamMember.deleteMany({ where: { teamId: id } })
  const rules = await db.rule.findMany({ where: { scopeId: id } })
  for (const rule of rules) await dropRule(tx, actor, rule, 'team_deleted')
  if (rules.length > 0) await newRuleSetVersion(tx, actor, { scope: 'team', scopeId: id })

  await db.team.update({ where: { id }, data: { deletedAt: tx.now } })
  const data = { name: team.name, memberIds: members.map(({ memberId }) => memberId) }
  tx.audit({ type: 'team.deleted', actor, subjectId: id, data })
  return { id }
}
