import { formatUsd, leftUnder, type MoneyKind } from '@/core/money'
import { DAY_MS, endOfWindow, startOf } from '@/core/time'
import { readSpentToday } from '@/ledger/usage'
import type { Policy } from '@/policy/policy'
import { type CapLevel, capLevelOf } from '@/policy/rules/rule'
import { type MethodSettings, moneyKindsOf } from '@/rails/policy'
import { runsOutAt, shareOf } from '../budgets/bar'
import type { Scope } from './agent'

/** One kind of money, on one day. */
export interface Budget {
  money: MoneyKind
  capMicros: bigint
  spentMicros: bigint
  /** The part of the spend whose payments have not ended yet. */
  reservedMicros: bigint
  leftMicros: bigint
}

export interface BudgetView {
  money: MoneyKind
  capUsd: string
  /** Settled plus reserved. */
  spentUsd: string
  settledUsd: string
  reservedUsd: string
  leftUsd: string
  capLevel: CapLevel
  resetsAt: string
  /** At today's pace so far. Null if that is not before it resets, and once it has run out. */
  runsOutAt: string | null
}

export interface AgentBudget extends Budget {
  /** Whether the agent has a way to spend this kind of money. */
  isSpendable: boolean
}

export type BudgetTerms = MethodSettings & Pick<Policy, 'dailyCapMicros'>

export type BudgetOf = (agentId: string, policy: BudgetTerms, money: MoneyKind) => AgentBudget

export async function readStripeMoney({ db, organizationId }: Scope): Promise<MoneyKind | undefined> {
  return (await db.stripeConnection.findUnique({ where: { organizationId }, select: { money: true } }))?.money
}

export async function readBudgets(scope: Scope, agentIds: string[], now: Date): Promise<BudgetOf> {
  const { db, organizationId } = scope
  const [spentToday, open, stripeMoney] = await Promise.all([
    readSpentToday(db, organizationId, agentIds, now),
    // `OFFSET 0` leaves Postgres only the small index of open payments, and not that of all the day's.
    db.$queryRaw<{ key: string; micros: bigint }[]>`
      SELECT concat(agent_id, ' ', money) AS key, sum(amount_micros)::bigint AS micros
      FROM (SELECT agent_id, money, amount_micros, at FROM spend WHERE organization_id = ${organizationId} AND closed_at IS NULL OFFSET 0) open
      WHERE at >= ${startOf(now, DAY_MS)} GROUP BY 1`,
    readStripeMoney(scope),
  ])
  const reserved = new Map(open.map(({ key, micros }) => [key, micros]))
  return (agentId, policy, money) => {
    const capMicros = policy.dailyCapMicros
    const spentMicros = spentToday(agentId, money)
    const openMicros = reserved.get(`${agentId} ${money}`) ?? 0n
    // The two reads are not one snapshot.
    const reservedMicros = openMicros < spentMicros ? openMicros : spentMicros
    const isSpendable = moneyKindsOf(policy, stripeMoney).includes(money)
    return { money, capMicros, spentMicros, reservedMicros, leftMicros: leftUnder(capMicros, spentMicros), isSpendable }
  }
}

/** An agent's budget in its main kind of money, and in the other. */
export function budgetsOf(budgetOf: BudgetOf, agentId: string, policy: BudgetTerms): [AgentBudget, AgentBudget] {
  const [real, test] = [budgetOf(agentId, policy, 'real'), budgetOf(agentId, policy, 'test')]
  return real.isSpendable ? [real, test] : [test, real]
}

export function toBudgetView(
  { money, capMicros, spentMicros, reservedMicros, leftMicros }: Budget,
  now: Date,
): BudgetView {
  return {
    money,
    capUsd: formatUsd(capMicros),
    spentUsd: formatUsd(spentMicros),
    settledUsd: formatUsd(spentMicros - reservedMicros),
    reservedUsd: formatUsd(reservedMicros),
    leftUsd: formatUsd(leftMicros),
    capLevel: capLevelOf(spentMicros, capMicros),
    resetsAt: endOfWindow(now, 'day').toISOString(),
    runsOutAt: runsOutAt(shareOf(spentMicros, capMicros), 'day', now),
  }
}
