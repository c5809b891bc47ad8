import { sumBy } from 'es-toolkit/bigint'
import { MICROS_PER_USD, type MoneyKind } from '@/core/money'
import type { Scope } from '../agents/agent'
import { type Budget, type BudgetOf, type BudgetTerms, type BudgetView, toBudgetView } from '../agents/budget'

export interface AgentTerms extends BudgetTerms {
  id: string
  isArchived: boolean
}

/** Of every agent, by name. Reading and parsing a thousand whole policies would take several times as long. */
export function readAgentTerms({ db, organizationId }: Scope): Promise<AgentTerms[]> {
  return db.$queryRaw`
    SELECT id, archived_at IS NOT NULL AS "isArchived", policy->'allowNetworks' AS "allowNetworks", policy->'methods' AS methods,
      policy->'tempo' AS tempo, ((policy->>'dailyCapUsd')::numeric * ${MICROS_PER_USD}::bigint)::bigint AS "dailyCapMicros"
    FROM agents WHERE organization_id = ${organizationId} ORDER BY name`
}

/**
 * All agents together in one kind of money, or null where none has anything to do with it. `shared` is what left their
 * shared wallets today.
 */
export function totalOf(
  agents: AgentTerms[],
  budgetOf: BudgetOf,
  shared: { money: MoneyKind; micros: bigint }[],
  money: MoneyKind,
  now: Date,
): BudgetView | null {
  const budgets = agents.flatMap((agent): Budget[] => {
    const budget = budgetOf(agent.id, agent, money)
    if (!agent.isArchived && budget.isSpendable) return [budget]
    // What it spent earlier today still counts, but it has no more to spend.
    return budget.spentMicros > 0n ? [{ ...budget, capMicros: budget.spentMicros, leftMicros: 0n }] : []
  })
  // A shared wallet's transfers take nothing from what any agent has left.
  for (const { micros } of shared.filter((sum) => sum.money === money))
    budgets.push({ money, capMicros: 0n, spentMicros: micros, reservedMicros: 0n, leftMicros: 0n })
  if (budgets.length === 0) return null
  const sum = (field: Exclude<keyof Budget, 'money'>): bigint => sumBy(budgets, (budget) => budget[field])
  const total = {
    money,
    capMicros: sum('capMicros'),
    spentMicros: sum('spentMicros'),
    reservedMicros: sum('reservedMicros'),
    leftMicros: sum('leftMicros'),
  }
  return toBudgetView(total, now)
}
