import { formatUsd } from '@/core/money'
import type { Queries } from '@/platform/database'
import type { Valued } from './block-view'
import { type Category, type Figure, FIGURE_OF, type LeftOutReason } from './method'
import { type Period, queryValued } from './value-blocks'
import type { Figures } from './view'

const LARGEST = 5

export interface Total {
  category: Category | null
  leftOut: LeftOutReason | null
  count: number
  micros: bigint
}

// As text, since a sum can outgrow a bigint.
const TOTALS = `SELECT NULL AS id, category, left_out AS "leftOut", count(*)::int AS count, sum(micros)::text AS micros
  FROM valued GROUP BY category, left_out`
const LARGEST_BLOCKS = `SELECT id, category, left_out, row_number() OVER ()::int, micros::text
  FROM (SELECT * FROM valued WHERE micros > 0 ORDER BY micros DESC, created_at DESC, id DESC LIMIT ${LARGEST}) largest`

type Row = Omit<Total, 'micros'> & { id: string | null; micros: string }

/** The period's blocks by category and by why they are left out, and its largest savings, in one pass. */
export async function sumBlocks(snapshot: Queries, period: Period): Promise<{ totals: Total[]; largest: Valued[] }> {
  const found = await queryValued<Row>(snapshot, period, `${TOTALS} UNION ALL ${LARGEST_BLOCKS} ORDER BY count`)
  const rows = found.map((row) => ({ ...row, micros: BigInt(row.micros) }))
  return {
    totals: rows.filter(({ id }) => id === null),
    largest: rows.flatMap(({ id, ...row }) => (id === null ? [] : [{ id, ...row }])),
  }
}

export function figuresOf(totals: Total[]): Figures {
  const usdOf = (figure: Figure): string =>
    formatUsd(
      totals
        .filter(({ category }) => category && FIGURE_OF[category] === figure)
        .reduce((sum, { micros }) => sum + micros, 0n),
    )
  return { certainUsd: usdOf('certain'), containedUsd: usdOf('contained') }
}
