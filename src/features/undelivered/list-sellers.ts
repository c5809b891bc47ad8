import { z } from 'zod'
import { formatUsd, type MoneyKind } from '@/core/money'
import { Prisma } from '@/generated/prisma/client'
import { readerProcedure } from '../procedures/builders'
import { type Page, toPageBy, versionPageSchema } from '../procedures/page'
import { boughtNothing, boundsOf, filterFields } from './filters'

export interface UndeliveredSeller {
  host: string
  money: MoneyKind
  usd: string
  count: number
  lastAt: string
}

export interface SellersPage extends Page<UndeliveredSeller> {
  /** Over every page, for each kind of money that has any. */
  totals: { money: MoneyKind; usd: string; count: number }[]
}

interface Row {
  /** Null in a total. */
  host: string | null
  money: MoneyKind
  micros: bigint
  count: number
  lastAt: Date
}

// The cursor is the number of sellers that came before.
const inputSchema = z.strictObject({ ...versionPageSchema.shape, ...filterFields }).prefault({})

/** Real money first, and then the seller that took the most. */
export const sellers = readerProcedure.input(inputSchema).query(async ({ ctx, input }): Promise<SellersPage> => {
  const { from, to } = boundsOf(input)
  const now = await ctx.ledger.now()
  const [money, skipped] = [input.money ?? null, input.cursor ?? 0]
  const rows = await ctx.db.$queryRaw<Row[]>(Prisma.sql`
    WITH sellers AS (
      SELECT host, money, sum(amount_micros)::bigint AS micros, count(*)::integer AS count, max(created_at) AS "lastAt"
      FROM payments
      WHERE organization_id = ${ctx.organizationId} AND ${boughtNothing(now)}
        AND created_at >= ${from} AND created_at < ${to} AND (${money}::money_kind IS NULL OR money = ${money}::money_kind)
      GROUP BY host, money
    )
    (SELECT * FROM sellers ORDER BY money, micros DESC, host OFFSET ${skipped} LIMIT ${input.limit + 1})
    UNION ALL
    SELECT NULL, money, sum(micros)::bigint, sum(count)::integer, max("lastAt") FROM sellers GROUP BY money
    ORDER BY money, micros DESC, host`)
  const items = rows.flatMap(({ host, money, micros, count, lastAt }) =>
    host === null ? [] : { host, money, usd: formatUsd(micros), count, lastAt: lastAt.toISOString() },
  )
  const totals = rows.flatMap(({ host, money, micros, count }) =>
    host === null ? { money, usd: formatUsd(micros), count } : [],
  )
  return { ...toPageBy(items, input, () => String(skipped + input.limit)), totals }
})
