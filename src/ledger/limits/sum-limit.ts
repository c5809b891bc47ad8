import type { MoneyKind } from '@/core/networks'
import { startOfWindow } from '@/core/time'
import { Prisma } from '@/generated/prisma/client'
import type { Queries } from '@/platform/database'
import type { Tally } from '@/policy/decision'
import { bucketsOf } from '@/policy/rules/buckets'
import { matcherFor } from '@/policy/rules/matches'
import type { Holder, Limit } from '@/policy/rules/rule'
import { factsOf, type Group, groupSpend, type Selection } from './group-spend'

/** What a limit counts, whether or not it has been saved. */
export type Counting = Holder & Pick<Limit, 'when' | 'then'>

/** What one agent, as one person's, added to one of a limit's counters. */
export interface Share extends Tally {
  money: MoneyKind
  windowStart: Date
  bucket: string
  agentId?: string
  memberId?: string
}

const GROUPS_PER_SLICE = 1000

/**
 * Sums what a limit counts from the payments and transfers themselves. Postgres groups them, and the matcher that
 * decisions use judges each group, a slice at a time. `db` must be a transaction.
 */
export function sumLimit(db: Queries, limit: Counting, selection: Selection): Promise<Share[]> {
  return sumGroups(db, limit, groupSpend([limit], selection, limit))
}

/** `query` gives the `Group`s of the limit's holder. */
export async function sumGroups(db: Queries, limit: Counting, query: Prisma.Sql): Promise<Share[]> {
  const shares = new Map<string, Share>()
  // Not the tagged form: the client may come from another bundle than the fragment, and would take it for a value.
  await db.$executeRaw(Prisma.sql`DECLARE groups NO SCROLL CURSOR FOR ${query}`)
  for (let isFull = true; isFull;) {
    const groups = await db.$queryRawUnsafe<Group[]>(`FETCH ${GROUPS_PER_SLICE} FROM groups`)
    for (const group of groups) {
      const { at, micros, count } = group
      const facts = factsOf(group)
      const { agentId, memberId, money } = facts
      const windowStart = startOfWindow(at, limit.then.window)
      for (const bucket of bucketsOf(limit, facts, matcherFor(facts, at))) {
        const id = [money, windowStart.getTime(), bucket, agentId, memberId].join(' ')
        const share = shares.get(id) ?? { money, windowStart, bucket, agentId, memberId, micros: 0n, count: 0 }
        shares.set(id, { ...share, micros: share.micros + micros, count: share.count + count })
      }
    }
    isFull = groups.length === GROUPS_PER_SLICE
  }
  await db.$executeRaw`CLOSE groups`
  return [...shares.values()]
}
