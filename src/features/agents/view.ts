import type { Agent } from '@/generated/prisma/client'
import type { CapLevel } from '@/policy/cap-level'
import { mainMoneyOf, policySchema, type PolicyView, toPolicyView } from '@/policy/policy'
import { isoOrNull } from '../procedures/view'
import type { Scope } from './agent'
import { type BudgetOf, type BudgetView, maySpend, readBudgets, toBudgetView } from './budget'

export interface AgentView {
  id: string
  name: string
  /** Its own. The organization's freeze stops an active agent too. */
  status: 'active' | 'frozen' | 'archived'
  memberId: string | null
  policy: PolicyView
  policyVersion: number
  walletAddress: string | null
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

export function toAgentView(agent: Agent, budgetOf: BudgetOf, now: Date): AgentView {
  const policy = policySchema.parse(agent.policy)
  const money = mainMoneyOf(policy)
  const today = toBudgetView(budgetOf(agent.id, policy, money), now)
  const other = budgetOf(agent.id, policy, money === 'real' ? 'test' : 'real')
  return {
    id: agent.id,
    name: agent.name,
    status: agent.archivedAt ? 'archived' : agent.frozenAt ? 'frozen' : 'active',
    memberId: agent.memberId,
    policy: toPolicyView(policy),
    policyVersion: agent.policyVersion,
    walletAddress: agent.walletAddress,
    freezeOnOutOfPolicy: agent.freezeOnOutOfPolicy,
    capLevel: today.capLevel,
    today,
    otherToday: maySpend(policy, other.money) || other.spentMicros > 0n ? toBudgetView(other, now) : null,
    frozenAt: isoOrNull(agent.frozenAt),
    archivedAt: isoOrNull(agent.archivedAt),
    createdAt: agent.createdAt.toISOString(),
  }
}

export async function readAgentView(scope: Scope, agent: Agent, now: Date): Promise<AgentView> {
  return toAgentView(agent, await readBudgets(scope, [agent.id], now), now)
}
