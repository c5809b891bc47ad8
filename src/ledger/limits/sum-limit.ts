import type { MoneyKind } from '@/core/networks'
import { startOfWindow } from '@/core/time'
import { Prisma } from '@/generated/prisma/client'
import type { Queries } from '@/platform/database'
import type { Tally } from '@/policy/decision'
import { bucketsOf } from '@/policy/rules/buckets'
import { matcherFor } from '@/policy/rules/matches'
import type { Conditions, Holder, Limit } from '@/policy/rules/rule'
import type { Facts } from '@/policy/spend'

/** What a limit counts, whether or not it has been saved. */
export type Counting = Holder & Pick<Limit, 'when' | 'then'>

export interface Selection {
  organizationId: string
  from: Date
  /** Only the payments and transfers with these ids. */
  ids?: string[]
  /** Only payments whose end the chain has not shown yet. */
  openOnly?: boolean
}

/** What one agent, as one person's, added to one of a limit's counters. */
export interface Share extends Tally {
  money: MoneyKind
  windowStart: Date
  bucket: string
  agentId?: string
  memberId?: string
}

/** What each condition reads, as a fact and its column. Spend is grouped by no more than its limit asks about. */
const COLUMNS: Record<keyof Conditions, Record<string, string>> = {
  hosts: { host: 'host' },
  pathPrefixes: { path: 'path' },
  httpMethods: { httpMethod: 'http_method' },
  minMicros: { judged: 'judge_micros::text' },
  maxMicros: { judged: 'judge_micros::text' },
  payTo: { payTo: 'pay_to' },
  assets: { asset: 'asset' },
  sellerListed: { sellerListed: 'seller_listed' },
  firstPaymentToHost: { firstPaymentToHost: 'first_payment_to_host' },
  firstPaymentToPayee: { firstPaymentToPayee: 'first_payment_to_payee' },
  members: {},
  hoursUtc: { minute: `to_char(at AT TIME ZONE 'UTC', 'HH24:MI')` },
  methods: { method: 'method' },
  merchantCategories: { merchantCategory: 'merchant_category', merchantCategoryCode: 'merchant_category_code' },
  merchantCountries: { merchantCountry: 'merchant_country' },
}

const GROUPS_PER_SLICE = 1000

interface Group {
  facts: Omit<Facts, 'judgeMicros' | 'payees'> & { judged?: string; payTo?: string }
  at: Date
  micros: bigint
  count: number
}

function groupQuery(
  { scope, scopeId, when, then }: Counting,
  { organizationId, from, ids, openOnly }: Selection,
): Prisma.Sql {
  const columns: Record<string, string> = {
    agentId: 'agent_id',
    teamId: 'team_id',
    memberId: 'member_id',
    money: 'money',
  }
  for (const name of Object.keys(COLUMNS) as (keyof Conditions)[])
    if (when[name] !== undefined) Object.assign(columns, COLUMNS[name])
  if (then.per === 'host') Object.assign(columns, COLUMNS.hosts)
  if (then.per === 'payee') Object.assign(columns, COLUMNS.payTo)
  const facts = Object.entries(columns).map(([fact, column]) => `'${fact}', ${column}`)

  const filters = [Prisma.sql`organization_id = ${organizationId} AND at >= ${from}`]
  if (scope !== 'org') filters.push(Prisma.sql`${Prisma.raw(`${scope}_id`)} = ${scopeId}`)
  if (ids) filters.push(Prisma.sql`id = ANY(${ids}::text[])`)
  if (openOnly) filters.push(Prisma.sql`closed_at IS NULL`)
  return Prisma.sql`
    SELECT json_strip_nulls(json_build_object(${Prisma.raw(facts.join(', '))})) AS facts,
      min(at) AS at, sum(amount_micros)::bigint AS micros, sum(payments)::integer AS count
    FROM spend WHERE ${Prisma.join(filters, ' AND ')}
    GROUP BY ${Prisma.raw(`date_trunc('${then.window}', at, 'UTC'), ${Object.values(columns).join(', ')}`)}`
}

/**
 * Sums what a limit counts from the payments and transfers themselves. Postgres groups them, and the matcher that
 * decisions use judges each group, a slice at a time. `db` must be a transaction.
 */
export async function sumLimit(db: Queries, limit: Counting, selection: Selection): Promise<Share[]> {
  const shares = new Map<string, Share>()
  // Not the tagged form: the client may come from another bundle than the fragment, and would take it for a value.
  await db.$executeRaw(Prisma.sql`DECLARE groups NO SCROLL CURSOR FOR ${groupQuery(limit, selection)}`)
  for (let isFull = true; isFull;) {
    const groups = await db.$queryRawUnsafe<Group[]>(`FETCH ${GROUPS_PER_SLICE} FROM groups`)
    for (const { facts: grouped, at, micros, count } of groups) {
      const { agentId, memberId, money, judged = '0', payTo } = grouped
      const facts: Facts = { ...grouped, judgeMicros: BigInt(judged), payees: payTo ? [payTo] : [] }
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
