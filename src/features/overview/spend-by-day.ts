import { formatUsd } from '@/core/money'
import type { MoneyKind } from '@/core/networks'
import { addMs, DAY_MS, startOf } from '@/core/time'
import { readSpentByDay } from '@/ledger/usage'
import type { Scope } from '../agents/agent'

const DAYS = 30

export interface DaySpend {
  /** A UTC day, like 2026-12-31. */
  day: string
  realUsd: string
  testUsd: string
}

/** Every one of the last days, oldest first, from the counters that decisions read. */
export async function readSpendByDay({ db, organizationId }: Scope, now: Date): Promise<DaySpend[]> {
  const firstDay = addMs(startOf(now, DAY_MS), (1 - DAYS) * DAY_MS)
  const readSums = async (money: MoneyKind): Promise<(day: Date) => string> => {
    const sums = await readSpentByDay(db, organizationId, money, firstDay)
    return (day) => formatUsd(sums.find((sum) => sum.day.getTime() === day.getTime())?.micros ?? 0n)
  }
  const [realOn, testOn] = await Promise.all([readSums('real'), readSums('test')])
  return Array.from({ length: DAYS }, (_, index) => {
    const day = addMs(firstDay, index * DAY_MS)
    return { day: day.toISOString().slice(0, 10), realUsd: realOn(day), testUsd: testOn(day) }
  })
}
