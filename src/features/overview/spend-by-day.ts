import { formatUsd } from '@/core/money'
import type { MoneyKind } from '@/core/networks'
import { addMs, DAY_MS, startOf } from '@/core/time'
import { dayCounter } from '@/ledger/counters-for'
import type { Scope } from '../agents/agent'

const DAYS = 30

export interface DaySpend {
  /** A UTC day, like 2026-12-31. */
  day: string
  realUsd: string
  testUsd: string
}

/** Every one of the last days, oldest first, from the counters that decisions read. */
export async function readSpendByDay(
  { db, organizationId }: Scope,
  agentIds: string[],
  now: Date,
): Promise<DaySpend[]> {
  const firstDay = addMs(startOf(now, DAY_MS), (1 - DAYS) * DAY_MS)
  const readSums = async (money: MoneyKind): Promise<(day: Date) => string> => {
    const names = agentIds.map((agentId) => dayCounter(agentId, money, now).name)
    // In SQL, since Prisma is slow to build a list of a thousand names.
    const sums = await db.$queryRaw<{ windowStart: Date; micros: bigint }[]>`
      SELECT window_start AS "windowStart", sum(micros)::bigint AS micros FROM counters
      WHERE organization_id = ${organizationId} AND name = ANY(${names}::text[]) AND window_start >= ${firstDay}
      GROUP BY 1`
    return (day) => formatUsd(sums.find(({ windowStart }) => windowStart.getTime() === day.getTime())?.micros ?? 0n)
  }
  const [realOn, testOn] = await Promise.all([readSums('real'), readSums('test')])
  return Array.from({ length: DAYS }, (_, index) => {
    const day = addMs(firstDay, index * DAY_MS)
    return { day: day.toISOString().slice(0, 10), realUsd: realOn(day), testUsd: testOn(day) }
  })
}
