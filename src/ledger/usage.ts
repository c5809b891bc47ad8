import type { MoneyKind } from '@/core/networks'
import type { Queries } from '@/platform/database'
import { dayCounter } from './counters-for'

export type SpentToday = (agentId: string, money: MoneyKind) => bigint

/** Today's spend of some agents, from the same counters that decisions read. */
export async function readSpentToday(
  db: Queries,
  organizationId: string,
  agentIds: string[],
  now: Date,
): Promise<SpentToday> {
  const keys = agentIds.flatMap((agentId) => [dayCounter(agentId, 'real', now), dayCounter(agentId, 'test', now)])
  const counters = await db.counter.findMany({
    where: { organizationId, name: { in: keys.map(({ name }) => name) }, windowStart: keys[0]?.windowStart },
  })
  const microsByName = new Map(counters.map(({ name, micros }) => [name, micros]))
  return (agentId, money) => microsByName.get(dayCounter(agentId, money, now).name) ?? 0n
}
