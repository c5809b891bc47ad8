import { sumBy } from 'es-toolkit/bigint'
import { formatUsd, type MoneyKind } from '@/core/money'
import { addMs, DAY_MS, startOf } from '@/core/time'
import { readSharedTransfersByDay, readSpentByDay } from '@/ledger/usage'
import type { Scope } from '../agents/agent'

const DAYS = 30

export interface DaySpend {
  /** A UTC day, like 2026-12-31. */
  day: string
  realUsd: string
  testUsd: string
}

/** Every one of the last days, oldest first, from the counters that decisions read and the transfers that are in none. */
export async function readSpendByDay({ db, organizationId }: Scope, now: Date): Promise<DaySpend[]> {
  const firstDay = addMs(startOf(now, DAY_MS), (1 - DAYS) * DAY_MS)
  const shared = await readSharedTransfersByDay(db, organizationId, firstDay)
  const readSums = async (money: MoneyKind): Promise<(day: Date) => string> => {
    const ofAgents = await readSpentByDay(db, organizationId, money, firstDay)
    const sums = [...ofAgents, ...shared.filter((sum) => sum.money === money)]
    return (day) => formatUsd(sumBy(sums, (sum) => (sum.day.getTime() === day.getTime() ? sum.micros : 0n)))
  }
  const [realOn, testOn] = await Promise.all([readSums('real'), readSums('test')])
  return Array.from({ length: DAYS }, (_, index) => {
    const day = addMs(firstDay, index * DAY_MS)
    return { day: day.toISOString().slice(0, 10), realUsd: realOn(day), testUsd: testOn(day) }
  })
}
