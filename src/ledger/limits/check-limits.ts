import type { Counter } from '@/generated/prisma/client'
import type { Queries } from '@/platform/database'
import { isInForce, isLimit } from '@/policy/rules/rule'
import { idOfCounter } from '../books/counter-set'
import { limitCounterName } from '../counters-for'
import { toCounters } from './count-limit'
import { toRule } from './stored-rule'
import { sumLimit } from './sum-limit'

export interface Mismatch {
  name: string
  windowStart: Date
  bucket: string
  heldMicros: bigint
  heldCount: number
  micros: bigint
  count: number
}

/** The counters of limits that differ from the sum of what they count. */
export async function checkLimits(snapshot: Queries, organizationId: string, now: Date): Promise<Mismatch[]> {
  const rules = (await snapshot.rule.findMany({ where: { organizationId } })).map(toRule)
  const mismatches: Mismatch[] = []
  for (const limit of rules.filter(isLimit).filter((rule) => isInForce(rule, now))) {
    const shares = await sumLimit(snapshot, limit, { organizationId, from: limit.countsFrom })
    const names = [limitCounterName(limit, 'real'), limitCounterName(limit, 'test')]
    const held = byId(await snapshot.counter.findMany({ where: { organizationId, name: { in: names } } }))
    const summed = byId(toCounters(organizationId, limit, shares))
    for (const [id, { name, windowStart, bucket }] of new Map([...held, ...summed])) {
      const { micros: heldMicros = 0n, count: heldCount = 0 } = held.get(id) ?? {}
      const { micros = 0n, count = 0 } = summed.get(id) ?? {}
      if (heldMicros !== micros || heldCount !== count)
        mismatches.push({ name, windowStart, bucket, heldMicros, heldCount, micros, count })
    }
  }
  return mismatches
}

function byId(counters: Counter[]): Map<string, Counter> {
  return new Map(counters.map((counter) => [idOfCounter(counter), counter]))
}
