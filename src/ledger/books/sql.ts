import { hash } from 'node:crypto'
import type pg from 'pg'
import type { Queries } from '@/platform/database'

/** Its name lets a connection prepare it once. It gives at most one row, with JSON text in a column `result`. */
export interface Statement {
  name: string
  text: string
}

/** Runs the ledger's statements alike on a bare connection and in a Prisma transaction. */
export type Sql = <Result>(statement: Statement, values: string[]) => Promise<Result | undefined>

type Rows = { result: string }[]

function parseResult<Result>([row]: Rows): Result | undefined {
  return row && (JSON.parse(row.result) as Result)
}

export function sqlOn(connection: pg.Pool | pg.PoolClient): Sql {
  return async (statement, values) => parseResult((await connection.query({ ...statement, values })).rows as Rows)
}

export function sqlIn(transaction: Queries): Sql {
  return async ({ text }, values) => parseResult(await transaction.$queryRawUnsafe<Rows>(text, ...values))
}

/** Gives the ledger's time from Postgres's. */
export type Clock = (databaseTime: Date) => Date

/** The organization's ledger row, as read once its lock is held. */
export interface Locked {
  organizationId: string
  settingsVersion: string
  auditSequence: bigint
  auditHead: string
  now: Date
}

export interface LockRow {
  version: string
  sequence: string
  head: string
  time: string
}

export const DATABASE_TIME_MS = 'floor(extract(epoch FROM clock_timestamp()) * 1000)::text'

/** The outer query reads the clock after the wait. */
const lockText = (clause: string): string => `SELECT json_build_object(
    'version', settings_version::text, 'sequence', audit_sequence::text, 'head', audit_head, 'time', ${DATABASE_TIME_MS})::text AS result
  FROM (SELECT * FROM ledgers WHERE organization_id = $1 ${clause}) AS locked`

export const LOCK: Statement = { name: 'lock', text: lockText('FOR UPDATE') }

/** Gives no row while another transaction holds the lock. */
export const TRY_LOCK: Statement = { name: 'try-lock', text: lockText('FOR UPDATE SKIP LOCKED') }

export function toLocked(organizationId: string, row: LockRow | undefined, clock: Clock): Locked {
  if (!row) throw new Error(`Organization ${organizationId} has no ledger`)
  return {
    organizationId,
    settingsVersion: row.version,
    auditSequence: BigInt(row.sequence),
    auditHead: row.head,
    now: clock(new Date(Number(row.time))),
  }
}

const assembled = new Map<string, Statement>()

/** A statement that is put together from parts. It is built once for each `key`, and named for its text. */
export function assemble(key: string, build: () => string): Statement {
  let statement = assembled.get(key)
  if (statement) return statement
  const text = build()
  assembled.set(key, (statement = { name: hash('sha1', text), text }))
  return statement
}
