import type { MoneyKind } from '@/core/networks'
import type { Agent } from '@/generated/prisma/client'
import type { Policy } from '@/policy/policy'
import { type Budget, type BudgetOf, type BudgetView, toBudgetView } from '../agents/budget'

export interface AgentWithPolicy {
  agent: Agent
  policy: Policy
}

/** All agents together in one kind of money, or null where none has anything to do with it. */
export function totalOf(agents: AgentWithPolicy[], budgetOf: BudgetOf, money: MoneyKind, now: Date): BudgetView | null {
  const budgets = agents.flatMap(({ agent, policy }): Budget[] => {
    const budget = budgetOf(agent.id, policy, money)
    if (!agent.archivedAt && budget.isSpendable) return [budget]
    // What it spent earlier today still counts, but it has no more to spend.
    return budget.spentMicros > 0n ? [{ ...budget, capMicros: budget.spentMicros, leftMicros: 0n }] : []
  })
  if (budgets.length === 0) return null
  const sum = (field: Exclude<keyof Budget, 'money'>): bigint =>
    budgets.reduce((total, budget) => total + budget[field], 0n)
  const total = {
    money,
    capMicros: sum('capMicros'),
    spentMicros: sum('spentMicros'),
    reservedMicros: sum('reservedMicros'),
    leftMicros: sum('leftMicros'),
  }
  return toBudgetView(total, now)
}
