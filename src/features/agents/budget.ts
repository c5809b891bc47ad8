import { formatUsd, leftUnder } from '@/core/money'
import { type MoneyKind, NETWORKS } from '@/core/networks'
import { addMs, DAY_MS, startOf } from '@/core/time'
import { readSpentToday } from '@/ledger/usage'
import { type CapLevel, capLevelOf } from '@/policy/cap-level'
import type { Policy } from '@/policy/policy'
import { runsOutAt, shareOf } from '../budgets/bar'
import type { Scope } from './agent'

/** One kind of money, on one day. */
export interface Budget {
  money: MoneyKind
  capMicros: bigint
  spentMicros: bigint
  /** The part of the spend whose end the chain has not shown yet. */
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

export type BudgetOf = (agentId: string, policy: Policy, money: MoneyKind) => Budget

export async function readBudgets({ db, organizationId }: Scope, agentIds: string[], now: Date): Promise<BudgetOf> {
  const [spentToday, open] = await Promise.all([
    readSpentToday(db, organizationId, agentIds, now),
    db.payment.groupBy({
      by: ['agentId', 'money'],
      where: { organizationId, closedAt: null, createdAt: { gte: startOf(now, DAY_MS) } },
      _sum: { amountMicros: true },
    }),
  ])
  const reserved = new Map(open.map(({ agentId, money, _sum }) => [`${agentId} ${money}`, _sum.amountMicros]))
  return (agentId, { dailyCapMicros: capMicros }, money) => {
    const spentMicros = spentToday(agentId, money)
    const openMicros = reserved.get(`${agentId} ${money}`) ?? 0n
    // The two reads are not one snapshot.
    const reservedMicros = openMicros < spentMicros ? openMicros : spentMicros
    return { money, capMicros, spentMicros, reservedMicros, leftMicros: leftUnder(capMicros, spentMicros) }
  }
}

export function maySpend(policy: Policy, money: MoneyKind): boolean {
  return policy.allowNetworks.some((id) => NETWORKS[id].money === money)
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
    resetsAt: addMs(startOf(now, DAY_MS), DAY_MS).toISOString(),
    runsOutAt: runsOutAt(shareOf(spentMicros, capMicros), 'day', now),
  }
}
