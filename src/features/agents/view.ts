import type { Agent, WalletMode } from '@/generated/prisma/client'
import type { CapLevel } from '@/policy/rules/rule'
import { policySchema, type PolicyView, toPolicyView } from '@/rails/policy'
import { isoOrNull } from '../procedures/view'
import { readVisibleTeams } from '../teams/visible-teams'
import type { Reader } from './agent'
import { type BudgetOf, budgetsOf, type BudgetView, readBudgets, toBudgetView } from './budget'

export interface AgentView {
  id: string
  name: string
  /** Its own. A freeze of its team or the organization stops an active agent too. */
  status: 'active' | 'frozen' | 'archived'
  /** Null also where the reader may not see its team. */
  team: { id: string; name: string; frozen: boolean } | null
  memberId: string | null
  memberName: string | null
  /** Its person has no daily cap, so it pays nothing. */
  memberHasNoCap: boolean
  policy: PolicyView
  policyVersion: number
  walletAddress: string | null
  walletMode: WalletMode
  freezeOnOutOfPolicy: boolean
  capLevel: CapLevel
  /** In real money wherever it may spend any. */
  today: BudgetView
  /** In the other kind of money, where it may spend that too or has done so today. */
  otherToday: BudgetView | null
  frozenAt: string | null
  archivedAt: string | null
  createdAt: string
}

type Links = Pick<AgentView, 'team' | 'memberName' | 'memberHasNoCap'>

export function statusOf({ archivedAt, frozenAt }: Pick<Agent, 'archivedAt' | 'frozenAt'>): AgentView['status'] {
  return archivedAt ? 'archived' : frozenAt ? 'frozen' : 'active'
}

export async function readLinks(reader: Reader, agents: Agent[]): Promise<(agent: Agent) => Links> {
  const teamIds = agents.map(({ teamId }) => teamId)
  const memberIds = [...new Set(agents.flatMap(({ memberId }) => memberId ?? []))]
  const [teams, people] = await Promise.all([
    readVisibleTeams(reader, teamIds),
    reader.db.member.findMany({ where: { id: { in: memberIds } }, include: { user: true } }),
  ])
  const members = new Map(people.map((member) => [member.id, member]))
  return ({ teamId, memberId }) => {
    const team = teamId ? teams.get(teamId) : undefined
    const member = memberId ? members.get(memberId) : undefined
    return {
      team: team ? { id: team.id, name: team.name, frozen: team.frozenAt !== null } : null,
      memberName: member?.user.name ?? null,
      memberHasNoCap: member?.dailyCapMicros === null,
    }
  }
}

export function toAgentView(agent: Agent, links: Links, budgetOf: BudgetOf, now: Date): AgentView {
  const policy = policySchema.parse(agent.policy)
  const [main, other] = budgetsOf(budgetOf, agent.id, policy)
  const today = toBudgetView(main, now)
  return {
    id: agent.id,
    name: agent.name,
    status: statusOf(agent),
    ...links,
    memberId: agent.memberId,
    policy: toPolicyView(policy),
    policyVersion: agent.policyVersion,
    walletAddress: agent.walletAddress,
    walletMode: agent.walletMode,
    freezeOnOutOfPolicy: agent.freezeOnOutOfPolicy,
    capLevel: today.capLevel,
    today,
    otherToday: other.isSpendable || other.spentMicros > 0n ? toBudgetView(other, now) : null,
    frozenAt: isoOrNull(agent.frozenAt),
    archivedAt: isoOrNull(agent.archivedAt),
    createdAt: agent.createdAt.toISOString(),
  }
}

export async function readAgentView(reader: Reader, agent: Agent, now: Date): Promise<AgentView> {
  const [linksOf, budgetOf] = await Promise.all([readLinks(reader, [agent]), readBudgets(reader, [agent.id], now)])
  return toAgentView(agent, linksOf(agent), budgetOf, now)
}
