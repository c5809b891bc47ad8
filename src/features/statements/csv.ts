import { stringify } from 'csv-stringify/sync'
import { formatUsd } from '@/core/money'
import { Prisma } from '@/generated/prisma/client'
import type { Queries } from '@/platform/database'
import type { Split } from '@/policy/spend'
import { linesOf } from './lines'
import type { Months } from './months'
import { nameOf, type Names, readNames } from './names'
import type { Wanted } from './read-statement'

/** Few enough that an agent's request, or a card's, waits only a moment for one slice. */
const LINES_PER_SLICE = 500

/** Without it Excel reads UTF-8 as the computer's own code page. */
const BYTE_ORDER_MARK = '\uFEFF'

/** Excel expects semicolons wherever decimals are written with a comma. */
const DIALECTS = {
  comma: { delimiter: ',', decimalMark: '.' },
  semicolon: { delimiter: ';', decimalMark: ',' },
} as const

export type CsvWanted = Wanted & { separator: keyof typeof DIALECTS }

const AMOUNTS = ['amount_usd', 'out_of_policy_usd', 'expected_usd', 'fee_usd']
const NAMES = ['agent', 'team', 'person']

/** Each column with its SQL, which gives micro-USD for an amount and an id for a name. */
const COLUMNS = {
  time_utc: `to_char(at, 'YYYY-MM-DD HH24:MI:SS')`,
  kind: 'kind',
  adjustment: 'cause',
  money: 'money::text',
  amount_usd: 'amount_micros::text',
  out_of_policy_usd: 'out_of_policy_micros::text',
  expected_usd: 'expected_micros::text',
  method: 'method',
  seller: 'seller',
  resource: 'resource',
  agent: 'agent_id',
  team: 'team_id',
  person: 'member_id',
  context: `(SELECT (detail->'context')::text FROM decisions WHERE id = decision_id)`,
  network: 'network',
  wallet: 'wallet_address',
  payee: 'pay_to',
  transaction: `coalesce(nullif(reference, ''), (SELECT stripe_id FROM refunds WHERE id = payment_id))`,
  id: 'coalesce(payment_id, source_id)',
  agent_id: 'agent_id',
  asset: 'asset',
  fee_usd: 'fee_micros::text',
  splits: 'splits',
}

type Cell = string | null

/**
 * Where a cell could begin with a formula: at the start, or after what a spreadsheet that expects another separator
 * takes for a cell's end. Spaces and quotes before the sign may be dropped on the way, and a wide sign made narrow.
 */
function beforeFormula(delimiter: string): RegExp {
  const cellEnds = ',;\t\r\n'.replace(delimiter, '')
  return new RegExp(`^(?=[\t\r\n])|(?<=^|[${cellEnds}])(?=["\\p{Zs}]*[=+\\-@＝＋－＠])`, 'gu')
}

/** A statement's lines from the oldest, as slices of a CSV file. */
export async function* csvSlices(snapshot: Queries, months: Months, wanted: CsvWanted): AsyncGenerator<string> {
  const { delimiter, decimalMark } = DIALECTS[wanted.separator]
  const options = { delimiter, record_delimiter: '\r\n', quoted_match: /[,;\t\r\n]/ }
  const names = await readNamesOf(snapshot, months, wanted)
  const dangers = beforeFormula(delimiter)
  const asText = (text: string): string => text.replace(dangers, "'")
  const asUsd = (micros: string): string => formatUsd(BigInt(micros)).replace('.', decimalMark)
  const asSplit = ({ payTo, amountMicros }: Split): string => `${payTo}:${asUsd(amountMicros)}`
  const writers = Object.keys(COLUMNS).map((column): ((value: string) => string) => {
    if (AMOUNTS.includes(column)) return asUsd
    if (column === 'splits') return (json) => asText((JSON.parse(json) as Split[]).map(asSplit).join(' '))
    return NAMES.includes(column) ? (id) => asText(nameOf(names, id) ?? '') : asText
  })
  // One JSON value for a line costs the driver far less than twenty columns.
  await snapshot.$executeRaw(Prisma.sql`
    DECLARE statement_csv NO SCROLL CURSOR FOR
    SELECT json_build_array(${Prisma.raw(Object.values(COLUMNS).join(', '))})::text AS cells
    FROM (SELECT * FROM (${linesOf(months, wanted.month, wanted.money)}) AS lines
      ORDER BY at, source_id COLLATE "C", reference COLLATE "C") AS ordered`)

  yield BYTE_ORDER_MARK + stringify([Object.keys(COLUMNS)], options)
  for (;;) {
    const rows = await snapshot.$queryRawUnsafe<{ cells: string }[]>(`FETCH ${LINES_PER_SLICE} FROM statement_csv`)
    const records = rows.map(({ cells }) =>
      (JSON.parse(cells) as Cell[]).map((cell, at) => cell && writers[at]?.(cell)),
    )
    yield stringify(records, options)
    if (rows.length < LINES_PER_SLICE) return
  }
}

async function readNamesOf(db: Queries, { organizationId, closed }: Months, { month }: Wanted): Promise<Names> {
  const id = closed.get(month)?.id
  if (!id) return readNames(db, organizationId)
  return (await db.statement.findUniqueOrThrow({ where: { id }, select: { names: true } })).names as Names
}
