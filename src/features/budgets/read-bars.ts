import type { MoneyKind } from '@/core/money'
import { endOfWindow } from '@/core/time'
import { type MethodSettings, moneyKindsOf } from '@/rails/policy'
import type { Reader } from '../agents/agent'
import { readStripeMoney } from '../agents/budget'
import { readNamesIn } from '../agents/names'
import { readMemberNames } from '../members/names'
import { type BarView, toFigures } from './bar'
import { type Cap, spenderOf } from './cap'
import { readReserved } from './read-reserved'
import { MONEY_KINDS, readUsed } from './read-used'

/** The bars of a rule, a person or an agent, by its id. */
export type BarsOf = (id: string) => BarView[]

/** For each agent, team and person, and the organization, the kinds of money that its agents may spend. */
async function readSpendable(reader: Reader, caps: Cap[]): Promise<(cap: Cap) => MoneyKind[]> {
  const [rows, stripeMoney] = await Promise.all([
    reader.db.$queryRaw<({ id: string } & MethodSettings)[]>`
      SELECT DISTINCT spender AS id, policy->'allowNetworks' AS "allowNetworks", policy->'methods' AS methods, policy->'tempo' AS tempo
      FROM agents, unnest(ARRAY[id, team_id, member_id, organization_id]) spender
      WHERE organization_id = ${reader.organizationId} AND archived_at IS NULL AND spender = ANY(${caps.map(spenderOf)}::text[])`,
    readStripeMoney(reader),
  ])
  const spendable = new Set(rows.flatMap((row) => moneyKindsOf(row, stripeMoney).map((money) => `${row.id} ${money}`)))
  return (cap) => MONEY_KINDS.filter((money) => spendable.has(`${spenderOf(cap)} ${money}`))
}

/** The same few queries, however many caps there are. */
export async function readBars(reader: Reader, caps: Cap[], now: Date): Promise<BarsOf> {
  if (caps.length === 0) return () => []
  const { db, organizationId, visibleTeamIds } = reader
  const teams = caps.some(({ then }) => then.per === 'team')
    ? await db.team.findMany({ where: { organizationId, id: { in: visibleTeamIds }, deletedAt: null } })
    : []
  const teamNames = new Map(teams.map(({ id, name }) => [id, name]))
  const [usedOf, reservedOf, spendableUnder] = await Promise.all([
    readUsed(reader, caps, [...teamNames.keys()], now),
    readReserved(reader, caps, now),
    readSpendable(reader, caps),
  ])
  const idsPer = (per: 'agent' | 'member'): string[] =>
    caps
      .filter(({ then }) => then.per === per)
      .flatMap((cap) => MONEY_KINDS.flatMap((money) => usedOf(cap, money).map(({ bucket }) => bucket)))
  const [memberNames, agentName] = await Promise.all([
    readMemberNames(reader, idsPer('member')),
    readNamesIn(
      reader,
      idsPer('agent').map((agentId) => ({ agentId })),
    ),
  ])

  function toBar(cap: Cap, money: MoneyKind): BarView {
    const { kind, id, then } = cap
    const buckets = usedOf(cap, money).map(({ bucket, ...used }) => ({
      bucket,
      figures: toFigures(then, used, reservedOf(cap, money, bucket), now),
    }))
    const named = buckets.map(({ bucket, figures }) => ({
      id: bucket,
      // A host or a payee is its own name.
      name: teamNames.get(bucket) ?? memberNames.get(bucket) ?? agentName(bucket),
      ...figures,
    }))
    return {
      of: { kind, id },
      money,
      window: then.window,
      per: then.per,
      ...(buckets[0]?.figures ?? toFigures(then, { micros: 0n, count: 0 }, 0n, now)),
      resetsAt: endOfWindow(now, then.window).toISOString(),
      buckets: then.per === 'total' ? [] : named,
    }
  }

  function barsOf(cap: Cap): BarView[] {
    const inUse = MONEY_KINDS.filter((money) => spendableUnder(cap).includes(money) || usedOf(cap, money).length > 0)
    return inUse.length > 0 ? inUse.map((money) => toBar(cap, money)) : [toBar(cap, 'real')]
  }

  const bars = new Map(caps.map((cap) => [cap.id, barsOf(cap)]))
  return (id) => bars.get(id) ?? []
}
