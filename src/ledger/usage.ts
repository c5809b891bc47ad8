import type { MoneyKind } from '@/core/networks'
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
