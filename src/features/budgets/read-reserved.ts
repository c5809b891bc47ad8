import type { MoneyKind } from '@/core/networks'
import { startOfWindow, WINDOWS } from '@/core/time'
import { bucketsOf } from '@/policy/rules/buckets'
import { matcherFor } from '@/policy/rules/matches'
import type { Facts } from '@/policy/spend'
import type { Scope } from '../agents/agent'
import type { Cap } from './cap'

export type ReservedOf = (cap: Cap, money: MoneyKind, bucket: string) => bigint

interface Group {
  facts: Omit<Facts, 'judgeMicros' | 'payees'> & { judged?: string; payTo?: string }
  at: Date
  micros: bigint
}

/** One query for all the caps. A fact with many values splits the groups only if one of the caps reads it. */
function readOpenGroups({ db, organizationId }: Scope, caps: Cap[], from: Date): Promise<Group[]> {
  const host = caps.some(({ when, then }) => when.hosts || then.per === 'host')
  const payee = caps.some(({ when, then }) => when.payTo || then.per === 'payee')
  const path = caps.some(({ when }) => when.pathPrefixes)
  const amount = caps.some(({ when }) => (when.minMicros ?? when.maxMicros) !== undefined)
  const unit = caps.some(({ when }) => when.hoursUtc) ? 'minute' : 'day'
  return db.$queryRaw`
    SELECT jsonb_strip_nulls(to_jsonb(grouped) - 'at' - 'micros') AS facts, at, micros FROM (
      SELECT agent_id AS "agentId", team_id AS "teamId", member_id AS "memberId", money, method, asset,
        http_method AS "httpMethod", seller_listed AS "sellerListed",
        first_payment_to_host AS "firstPaymentToHost", first_payment_to_payee AS "firstPaymentToPayee",
        CASE WHEN ${host} THEN host END AS host, CASE WHEN ${payee} THEN pay_to END AS "payTo",
        CASE WHEN ${path} THEN path END AS path, CASE WHEN ${amount} THEN amount_micros::text END AS judged,
        date_trunc(${unit}, created_at, 'UTC') AS at, sum(amount_micros)::bigint AS micros
      FROM payments WHERE organization_id = ${organizationId} AND closed_at IS NULL AND created_at >= ${from}
      GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) grouped`
}

/** The part of each cap's spend whose end the chain has not shown yet. */
export async function readReserved(scope: Scope, caps: Cap[], now: Date): Promise<ReservedOf> {
  const reserved = new Map<string, bigint>()
  const capsOver = new Map<string | undefined, (Cap & { from: Date })[]>()
  for (const cap of caps) {
    const spenderId = cap.limit ? cap.scopeId : cap.id
    capsOver.set(spenderId, [...(capsOver.get(spenderId) ?? []), { ...cap, from: startOfWindow(now, cap.then.window) }])
  }
  const earliest = new Date(Math.min(...WINDOWS.map((window) => startOfWindow(now, window).getTime())))
  for (const { facts: grouped, at, micros } of await readOpenGroups(scope, caps, earliest)) {
    const { agentId, teamId, memberId, money, judged = '0', payTo } = grouped
    const facts: Facts = { ...grouped, judgeMicros: BigInt(judged), payees: payTo ? [payTo] : [] }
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
