import type pg from 'pg'
import { errorCode, fault, isFault, messageOf } from '@/core/errors'
import { Connection, UNRESPONSIVE } from './connection'

/** The order in which two connections query. It is irregular, to expose a pooler that assigns round-robin. */
const TURNS = [0, 0, 1, 0, 1, 1, 0, 1, 0, 0, 1, 1]

/** Opens a connection outside the pools, which the caller ends. Refuses a pooler in transaction mode. */
export async function connect(databaseUrl: string): Promise<pg.Client> {
  const client = await open(databaseUrl)
  try {
    if (client.isPooled) await refuseTransactionPooler(client, databaseUrl)
    return client
  } catch (error) {
    await client.end()
    throw error
  }
}

async function open(connectionString: string): Promise<Connection> {
  try {
    const client = new Connection({ connectionString })
    await client.connect()
    return client
  } catch (error) {
    if (isFault(error)) throw error
    const cause = error instanceof AggregateError ? (error.errors[0] as unknown) : error
    const hint =
      errorCode(error) === UNRESPONSIVE ? ' If it is behind a pooler, that may have no connection to spare.' : ''
    throw fault('unavailable', 'database_unreachable', `Cannot open the database: ${messageOf(cause)}${hint}`, error)
  }
}

/** Throws unless two connections each keep their own Postgres process, as they do in a pooler's session mode. */
async function refuseTransactionPooler(client: Connection, databaseUrl: string): Promise<void> {
  const other = await open(databaseUrl)
  const seen = [new Set<number>(), new Set<number>()] as const
  try {
    for (const turn of TURNS) {
      const { rows } = await (turn === 0 ? client : other).query<{ pid: number }>('SELECT pg_backend_pid() AS pid')
      for (const { pid } of rows) seen[turn === 0 ? 0 : 1].add(pid)
    }
  } finally {
    await other.end()
  }
  if (seen.every(({ size }) => size === 1) && new Set([...seen[0], ...seen[1]]).size === 2) return
  const message =
    'DATABASE_URL leads to a pooler in transaction or statement mode, where session locks, prepared statements and ' +
    "LISTEN do not work. Use the database's direct address, or a pooler in session mode."
  throw fault('invalid', 'transaction_pooler', message)
}

export async function readServerMajor(client: pg.Client): Promise<number> {
  const { rows } = await client.query<{ server_version_num: string }>('SHOW server_version_num')
  return Math.floor(Number(rows[0]?.server_version_num) / 10_000)
}
