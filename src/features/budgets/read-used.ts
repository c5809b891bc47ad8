import type { MoneyKind } from '@/core/money'
import { DAY_MS, startOf } from '@/core/time'
import { dayCounter } from '@/ledger/books/counters'
import { type BucketUsage, readLimitUsage, type UsageQuestion } from '@/ledger/usage'
import { TOTAL } from '@/policy/rules/apply'
import type { Limit } from '@/policy/rules/rule'
import type { Reader } from '../agents/agent'
import { fullnessOf } from './bar'
import type { Cap } from './cap'

export const MONEY_KINDS: MoneyKind[] = ['real', 'test']
const BUCKETS_SHOWN = 10

/** A cap's buckets that hold anything, the fullest first. */
export type UsedOf = (cap: Cap, money: MoneyKind) => BucketUsage[]

function questionsAbout(limit: Limit, money: MoneyKind, teamIds: string[]): UsageQuestion[] {
  const { per, maxMicros, maxPayments } = limit.then
  if (per === 'team' && limit.scope === 'org') return teamIds.map((bucket) => ({ limit, money, bucket }))
  if (per === 'total' || maxMicros === undefined || maxPayments === undefined) return [{ limit, money }]
  // The fullest by number need not be among the fullest by amount.
  const byNumber = { ...limit, then: { ...limit.then, maxMicros: undefined } }
  return [limit, byNumber].map((asked) => ({ limit: asked, money }))
}

/** From the counters that decisions read. Of a limit per team, only the buckets of `teamIds`. */
export async function readUsed(reader: Reader, caps: Cap[], teamIds: string[], now: Date): Promise<UsedOf> {
  const { db, organizationId } = reader
  const questions = caps.flatMap(({ limit }) =>
    limit ? MONEY_KINDS.flatMap((money) => questionsAbout(limit, money, teamIds)) : [],
  )
  const dayNames = caps.flatMap(({ id, limit }) =>
    limit ? [] : MONEY_KINDS.map((money) => dayCounter(id, money, now).name),
  )
  const [answers, days] = await Promise.all([
    readLimitUsage(db, organizationId, questions, now, BUCKETS_SHOWN),
    db.counter.findMany({ where: { organizationId, name: { in: dayNames }, windowStart: startOf(now, DAY_MS) } }),
  ])

  const ofLimits = new Map<string, Map<string, BucketUsage>>()
  for (const [index, { limit, money }] of questions.entries()) {
    const buckets = ofLimits.get(`${limit.id} ${money}`) ?? new Map<string, BucketUsage>()
    for (const used of answers[index] ?? []) buckets.set(used.bucket, used)
    ofLimits.set(`${limit.id} ${money}`, buckets)
  }
  const ofDays = new Map(
    days.filter(({ count, micros }) => count > 0 || micros > 0n).map((counter) => [counter.name, counter]),
  )
  return ({ id, limit, then }, money) => {
    if (!limit) {
      const day = ofDays.get(dayCounter(id, money, now).name)
      return day ? [{ ...day, bucket: TOTAL }] : []
    }
    return [...(ofLimits.get(`${id} ${money}`)?.values() ?? [])]
      .sort((one, other) => fullnessOf(then, other) - fullnessOf(then, one))
      .slice(0, BUCKETS_SHOWN)
  }
}
