import type { MoneyKind } from '@/core/networks'
import { endOfWindow, startOfWindow } from '@/core/time'
import type { Queries } from '@/platform/database'
import { dayCounter } from './counters-for'

export type SpentToday = (spenderId: string, money: MoneyKind) => bigint

/** Today's spend of some agents or people, from the same counters that decisions read. */
export async function readSpentToday(
  db: Queries,
  organizationId: string,
  spenderIds: string[],
  now: Date,
): Promise<SpentToday> {
  const keys = spenderIds.flatMap((spenderId) => [
    dayCounter(spenderId, 'real', now),
    dayCounter(spenderId, 'test', now),
  ])
  const counters = await db.counter.findMany({
    where: { organizationId, name: { in: keys.map(({ name }) => name) }, windowStart: keys[0]?.windowStart },
  })
  const microsByName = new Map(counters.map(({ name, micros }) => [name, micros]))
  return (spenderId, money) => microsByName.get(dayCounter(spenderId, money, now).name) ?? 0n
}

/** The month's real money, as a plan's limit counts it. */
export async function readRealThisMonth(db: Queries, organizationId: string, now: Date): Promise<bigint> {
  const agents = await db.agent.findMany({ where: { organizationId }, select: { id: true } })
  const { _sum } = await db.counter.aggregate({
    where: {
      organizationId,
      name: { in: agents.map(({ id }) => dayCounter(id, 'real', now).name) },
      windowStart: { gte: startOfWindow(now, 'month'), lt: endOfWindow(now, 'month') },
    },
    _sum: { micros: true },
  })
  return _sum.micros ?? 0n
}
