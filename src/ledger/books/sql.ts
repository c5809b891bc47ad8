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
