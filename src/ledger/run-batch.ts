import { LRUCache } from 'lru-cache'
import pg from 'pg'
import { fault } from '@/core/errors'
import { Books } from './books/books'
import { type Clock, LOCK, type Locked, type LockRow, toLocked } from './books/lock'
import { SettingsCache } from './books/settings'
import { type Sql, sqlOn } from './books/sql'
import { writeOf } from './books/write'
import { busy, type Command, unknownKey } from './command'

export interface Entry {
  command: Command<unknown>
  resolve(result: unknown): void
  reject(error: unknown): void
}

/** Runs the entries that `take` gives in one transaction, and answers them once it has committed. */
export type RunBatch = (organizationId: string, take: () => Entry[]) => Promise<void>

// A value, a constraint, a statement or a size that Postgres refuses: the request's doing, which a retry cannot mend.
const REFUSED_STATEMENT = /^(?:22|23|42|54)/

function blame(error: unknown): never {
  throw error instanceof pg.DatabaseError && REFUSED_STATEMENT.test(error.code ?? '') ? error : busy(error)
}

function unknownOutcome(cause: unknown): never {
  const message = 'The database went away while this was being recorded. Retry with the same key to learn the outcome.'
  throw fault('unavailable', 'payment_outcome_unknown', message, cause)
}

/** Sends the statements that `send` makes in one packet, which saves a system call and a waking of Postgres for each. */
function together<Sent>({ connection: { stream } }: pg.PoolClient, send: () => Sent): Sent {
  stream.cork()
  try {
    return send()
  } finally {
    stream.uncork()
  }
}

/** The write and its commit travel together. After a write that Postgres refused, the commit rolls back. */
async function commit(connection: pg.PoolClient, write: Parameters<Sql>): Promise<void> {
  const [written, committed] = await together(connection, () =>
    Promise.allSettled([sqlOn(connection)(...write), connection.query('COMMIT')]),
  )
  if (written.status === 'rejected')
    (written.reason instanceof pg.DatabaseError ? blame : unknownOutcome)(written.reason)
  if (committed.status === 'rejected') unknownOutcome(committed.reason)
}

export function createBatchRunner(pool: pg.Pool, clock: Clock): RunBatch {
  const caches = new LRUCache<string, SettingsCache>({ max: 1000 })

  function cacheFor({ organizationId, settingsVersion: version }: Locked): SettingsCache {
    const cached = caches.get(organizationId)
    if (cached?.version === version) return cached
    const fresh = new SettingsCache(organizationId, version)
    caches.set(organizationId, fresh)
    return fresh
  }

  return async (organizationId, take) => {
    const connection = await pool.connect().catch(blame)
    const sql: Sql = <Result>(...query: Parameters<Sql>) => sqlOn(connection)<Result>(...query).catch(blame)
    let answers: (() => void)[]
    try {
      const [, row] = await together(connection, () =>
        Promise.all([connection.query('BEGIN').catch(blame), sql<LockRow>(LOCK, [organizationId])]),
      )
      const locked = toLocked(organizationId, row, clock)
      const books = new Books(sql, locked, cacheFor(locked))
      // Only now, so that whoever came during the wait for the lock is in this batch.
      answers = await runEntries(books, take())
      const write = writeOf(books)
      await (write ? commit(connection, write) : connection.query('ROLLBACK').catch(blame))
    } catch (error) {
      // Closing the connection rolls back, in whatever state it was left.
      connection.release(true)
      throw error
    }
    connection.release()
    for (const answer of answers) answer()
  }
}

async function runEntries(books: Books, entries: Entry[]): Promise<(() => void)[]> {
  await books.settings.loadAgents(entries.map(({ command }) => command.caller.agentId))
  const answers: (() => void)[] = []
  const admitted = entries.filter((entry) => {
    // The key may have been found in a cache. This is the check that a revocation cannot outrun.
    const { agentId, keyId } = entry.command.caller
    const isLive = keyId === undefined || books.settings.of(agentId).liveKeyIds.includes(keyId)
    if (!isLive) answers.push(() => entry.reject(unknownKey()))
    return isLive
  })
  await books.load(admitted.flatMap(({ command }) => command.needs(books)))
  for (const entry of admitted) {
    const result = await entry.command.run(books)
    answers.push(() => entry.resolve(result))
  }
  return answers
}
