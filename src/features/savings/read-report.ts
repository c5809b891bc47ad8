import { formatUsd } from '@/core/money'
import { addMonths, monthOf } from '@/core/month'
import { addMs, HOUR_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import { inSnapshot } from '@/ledger/snapshot'
import type { Queries } from '@/platform/database'
import { toBlockViews } from './block-view'
import { type Asked, type Coverage, readCoverage } from './coverage'
import { CATEGORIES, DELAY_HOURS, FIGURE_OF, LEFT_OUT_REASONS, METHOD_VERSION } from './method'
import { recentFigures } from './recent-figures'
import { figuresOf, sumBlocks, type Total } from './sum-blocks'
import type { Period } from './value-blocks'
import type { Figures, SavingsReport } from './view'

type Details = Pick<SavingsReport, 'escapedUsd' | 'unpricedBlocks' | 'categories' | 'leftOut' | 'largest'>

const NO_DETAILS: Details = { escapedUsd: null, unpricedBlocks: 0, categories: [], leftOut: [], largest: [] }

export async function readReport(services: Services, organizationId: string, asked: Asked): Promise<SavingsReport> {
  const coverage = await readCoverage(services, organizationId, asked)
  const { now, month, money, plan, fullSavings, beginsAt } = coverage
  const period = coverage.periodOf(month)
  const [sums, previous] = await Promise.all([
    fullSavings
      ? inSnapshot(services, organizationId, (snapshot) => readDetails(snapshot, period))
      : recentFigures(services, period),
    readPrevious(services, coverage),
  ])
  const dayAgo = addMs(now, -DELAY_HOURS * HOUR_MS)
  return {
    month,
    money,
    methodVersion: METHOD_VERSION,
    isComplete: fullSavings,
    ...NO_DETAILS,
    ...sums,
    previous,
    provisionalFrom: dayAgo < period.until ? (dayAgo > period.from ? dayAgo : period.from).toISOString() : null,
    countsFrom: (beginsAt > period.from ? beginsAt : period.from).toISOString(),
    firstMonth: monthOf(fullSavings ? beginsAt : now),
    plan,
  }
}

async function readPrevious(services: Services, coverage: Coverage): Promise<SavingsReport['previous']> {
  const month = addMonths(coverage.month, -1)
  if (!coverage.fullSavings || month < monthOf(coverage.beginsAt)) return null
  return { month, ...(await recentFigures(services, coverage.periodOf(month))) }
}

async function readDetails(snapshot: Queries, period: Period): Promise<Figures & Details> {
  const { totals, largest } = await sumBlocks(snapshot, period)
  const countOf = (matches: (total: Total) => boolean): number =>
    totals.filter(matches).reduce((sum, { count }) => sum + count, 0)
  return {
    ...figuresOf(totals),
    escapedUsd: formatUsd(await sumEscaped(snapshot, period)),
    unpricedBlocks: countOf(({ leftOut }) => leftOut === 'no_price' || leftOut === 'balance_unknown'),
    categories: CATEGORIES.map((id) => {
      const { micros = 0n, count = 0 } = totals.find((total) => total.category === id && !total.leftOut) ?? {}
      return { id, figure: FIGURE_OF[id], usd: formatUsd(micros), count }
    }),
    leftOut: LEFT_OUT_REASONS.map((reason) => ({ reason, count: countOf(({ leftOut }) => leftOut === reason) })).filter(
      ({ count }) => count > 0,
    ),
    largest: await toBlockViews(snapshot, largest),
  }
}

/** Transfers that nobody has marked as expected, and card money that moved without our approval. */
async function sumEscaped(db: Queries, { organizationId, money, from, until }: Period): Promise<bigint> {
  const [found] = await db.$queryRaw<{ micros: string }[]>`SELECT coalesce(sum(micros), 0)::text AS micros FROM (
    SELECT amount_micros AS micros, money, spent_at AS at FROM transfers
      WHERE organization_id = ${organizationId} AND expected_at IS NULL
    UNION ALL
    SELECT (flags ->> 'unapprovedMicros')::bigint, money, created_at FROM payments
      WHERE organization_id = ${organizationId} AND flags ? 'unapprovedMicros') escaped
    WHERE money = ${money}::money_kind AND at >= ${from} AND at < ${until}`
  return BigInt(found?.micros ?? 0)
}
