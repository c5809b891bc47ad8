import { groupBy } from '@/core/group-by'
import type { MoneyKind } from '@/core/money'
import { startOfWindow, WINDOWS } from '@/core/time'
import { factsOf, type Group, groupSpend } from '@/ledger/limits/sum-limit'
import { bucketsOf } from '@/policy/rules/apply'
import { matcherFor } from '@/policy/rules/matches'
import type { Scope } from '../agents/agent'
import { type Cap, spenderOf } from './cap'

export type ReservedOf = (cap: Cap, money: MoneyKind, bucket: string) => bigint

/** The part of each cap's spend whose payments have not ended yet, in one query for all the caps. */
export async function readReserved(scope: Scope, caps: Cap[], now: Date): Promise<ReservedOf> {
  const reserved = new Map<string, bigint>()
  const withStarts = caps.map((cap) => ({ ...cap, from: startOfWindow(now, cap.then.window) }))
  const capsOver = groupBy(withStarts, (cap): string | undefined => spenderOf(cap))
  const earliest = new Date(Math.min(...WINDOWS.map((window) => startOfWindow(now, window).getTime())))
  const open = { organizationId: scope.organizationId, from: earliest, openOnly: true }
  for (const group of await scope.db.$queryRaw<Group[]>(groupSpend(caps, open))) {
    const { at, micros } = group
    const facts = factsOf(group)
    const { agentId, teamId, memberId, money } = facts
    const matches = matcherFor(facts, at)
    for (const cap of [agentId, teamId, memberId, scope.organizationId].flatMap((id) => capsOver.get(id) ?? [])) {
      if (at < cap.from) continue
      for (const bucket of bucketsOf(cap, facts, matches)) {
        const key = `${cap.id} ${money} ${bucket}`
        reserved.set(key, (reserved.get(key) ?? 0n) + micros)
      }
    }
  }
  return ({ id }, money, bucket) => reserved.get(`${id} ${money} ${bucket}`) ?? 0n
}
