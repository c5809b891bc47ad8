import { groupBy } from '@/core/group-by'
import { entryHostsOver, type SellerEntry } from '@/policy/catalog'
import type { CounterKey } from './counters'
import { assemble, type Locked, type Sql } from './sql'
import type { Table } from './table'
import { APPROVALS, INCREMENTS, KEY_ALIASES, MANDATES, PAYMENTS, TIME } from './tables'

// A need is a read that a command declares before it runs, so that one statement can serve a whole batch.

interface Lookup {
  name: string
  /** The key's fields with their SQL types, which `select` reads as `r`. */
  columns: string
  /** Gives JSON for one key. `$1` is the organization, and `now.at` the ledger's time. */
  select: string
  /** Set if the JSON is a list of rows, each tagged with its table's index in this list. */
  tables?: Table<unknown>[]
}

/** One thing to read. `Answer` is the JSON that it gives. */
export interface Need<Answer = unknown> {
  id: string
  lookup: Lookup
  key: object
  /** Never set. It only carries the type. */
  answer?: Answer
}

type Fields<Key> = Partial<Record<keyof Key & string, string>>

/**
 * Gives the function that makes needs of one kind. Write `select` as a subquery with a limit or an offset, so that it
 * stays a lookup by key whatever the planner believes.
 */
export function defineNeed<Key extends object, Answer>(
  name: string,
  fields: Fields<Key>,
  select: string,
  tables?: Table<unknown>[],
): (key: Key) => Need<Answer> {
  const names = Object.keys(fields) as (keyof Key & string)[]
  const lookup = {
    name,
    select,
    tables,
    columns: names.map((field) => `"${field}" ${fields[field]}`).join(', ') || 'unused text',
  }
  return (key) => {
    let id = name
    for (const field of names) id += ` ${key[field] instanceof Date ? key[field].getTime() : (key[field] as string)}`
    return { id, lookup, key }
  }
}

/** Like `defineNeed`, for rows that are loaded into `Books`. Each query is a table and its `WHERE` clause. */
export function defineRowsNeed<Key extends object>(
  name: string,
  fields: Fields<Key>,
  ...queries: [Table<unknown>, string][]
): (key: Key) => Need {
  const selects = queries.map(
    ([table, where], index) =>
      `SELECT json_build_array(${index}, found) FROM (SELECT * FROM ${table.name} WHERE ${where}) found WHERE organization_id = $1`,
  )
  return defineNeed(
    name,
    fields,
    `to_json(ARRAY(${selects.join(' UNION ALL ')}))`,
    queries.map(([table]) => table),
  )
}

/** Reads in one statement, which opens no table that it does not need. */
export async function readNeeds(sql: Sql, { organizationId, now }: Locked, needs: Need[]): Promise<[Need, unknown][]> {
  const groups = [...groupBy(needs, ({ lookup }) => lookup.name)].sort(([one], [other]) => (one < other ? -1 : 1))
  const statement = assemble(`read ${groups.map(([name]) => name).join()}`, () => {
    const lists = groups.map(
      ([, [{ lookup }]], index) =>
        `ARRAY(SELECT ${lookup.select} FROM json_to_recordset($${index + 3}::json) AS r(${lookup.columns}))`,
    )
    return `SELECT json_build_array(${lists.join(', ')})::text AS result FROM (SELECT $2::text::timestamptz AS at OFFSET 0) now`
  })
  const keys = groups.map(([, group]) => JSON.stringify(group.map(({ key }) => key)))
  const answers = await sql<unknown[][]>(statement, [organizationId, now.toISOString(), ...keys])
  if (!answers) throw new Error('The books gave no answer')
  // Answers come back in the order in which they were asked.
  return groups.flatMap(([, group], index) =>
    group.map((need, position): [Need, unknown] => [need, answers[index]?.[position]]),
  )
}

type ById = { id: string }
const ID = { id: 'text' }

export const paymentNeed = defineRowsNeed<ById>('payment', ID, [PAYMENTS, 'id = r.id LIMIT 1'])
export const approvalNeed = defineRowsNeed<ById>('approval', ID, [APPROVALS, 'id = r.id LIMIT 1'])
export const mandateNeed = defineRowsNeed<ById>('mandate', ID, [MANDATES, 'id = r.id LIMIT 1'])
export const incrementsNeed = defineRowsNeed<{ paymentId: string }>('increments', { paymentId: 'text' }, [
  INCREMENTS,
  'payment_id = r."paymentId" OFFSET 0',
])

const BY_KEY = 'agent_id = r."agentId" AND idempotency_key = r."idempotencyKey"'

/** The payment and the approvals that an idempotency key names, and the live approvals of the same request. */
export const keyNeed = defineRowsNeed<{ agentId: string; idempotencyKey: string; fingerprint: string }>(
  'key',
  { agentId: 'text', fingerprint: 'text', idempotencyKey: 'text' },
  [PAYMENTS, `${BY_KEY} AND NOT key_released LIMIT 1`],
  [KEY_ALIASES, `${BY_KEY} LIMIT 1`],
  [APPROVALS, `${BY_KEY} ORDER BY expires_at DESC LIMIT 1`],
  [APPROVALS, 'fingerprint = r.fingerprint AND expires_at > now.at AND payment_id IS NULL OFFSET 0'],
)

/** A counter's micro-USD and count. */
export type StoredTally = [string, number]

export const counterNeed = defineNeed<CounterKey, StoredTally | null>(
  'counter',
  { name: 'text', windowStart: TIME, bucket: 'text' },
  `(SELECT json_build_array(micros::text, count) FROM counters
    WHERE organization_id = $1 AND name = r.name AND window_start = r."windowStart" AND bucket = r.bucket)`,
)

export interface Payee {
  host: string
  network: string
  address: string
}

export const knownPayeeNeed = defineNeed<Payee, boolean>(
  'payee',
  { host: 'text', network: 'text', address: 'text' },
  `to_json(EXISTS (SELECT FROM known_payees
    WHERE organization_id = $1 AND host = r.host AND network = r.network AND address = r.address OFFSET 0))`,
)

const sellerNeed = defineNeed<{ host: string }, SellerEntry | null>(
  'seller',
  { host: 'text' },
  `(SELECT json_build_object('host', host, 'status', status, 'payTo', pay_to, 'rotatesPayTo', rotates_pay_to)
    FROM sellers WHERE organization_id = $1 AND host = r.host)`,
)

/** The needs for the catalog entries that apply to a host. */
export function sellerNeeds(host: string | null | undefined): Need<SellerEntry | null>[] {
  return host ? entryHostsOver(host).map((entry) => sellerNeed({ host: entry })) : []
}
