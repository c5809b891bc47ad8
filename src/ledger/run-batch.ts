import { setTimeout as sleep } from 'node:timers/promises'
import { LRUCache } from 'lru-cache'
import pg from 'pg'
import { fault } from '@/core/errors'
import { Books } from './books/books'
import { defineNeed, type Need } from './books/needs'
import { SettingsCache } from './books/settings'
import { type Clock, LOCK, type Locked, type LockRow, type Sql, sqlOn, toLocked, TRY_LOCK } from './books/sql'
import { busy, type Command, unknownGateway, unknownKey } from './command'
import type { Claim, Connections } from './connections'
import type { Rails } from './rail'

export interface Entry {
  command: Command<unknown>
  resolve(result: unknown): void
  reject(error: unknown): void
}

/**
 * Runs the entries that `take` gives in one transaction, and answers them once it has committed. Returns those that
 * would have made it too long.
 */
export type RunBatch = <Taken extends Entry>(
  organizationId: string,
  claim: Claim,
  take: () => Taken[],
) => Promise<Taken[]>

/** The rows that one transaction reads, which is what its time grows with. Its first entry may pass this. */
const MAX_NEEDS = 4000
/** For naming those rows, and again for deciding, since some work reads nothing. Its first entry may pass this too. */
const MAX_STEP_MS = 50
/** How many connections may wait for a lock. Other batches ask again and again, so stuck locks cannot take them all. */
const MAX_BLOCKED = { urgent: 2, ordinary: 3 }
const POLL_MS = { urgent: 5, ordinary: 25 }
const MAX_LOCK_WAIT_MS = 5000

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

export function createBatchRunner(connections: Connections, rails: Rails, clock: Clock): RunBatch {
  const caches = new LRUCache<string, SettingsCache>({ max: 1000 })
  const blocked = { urgent: 0, ordinary: 0 }

  function cacheFor({ organizationId, settingsVersion: version }: Locked): SettingsCache {
    const cached = caches.get(organizationId)
    if (cached?.version === version) return cached
    const fresh = new SettingsCache(rails, organizationId, version)
    caches.set(organizationId, fresh)
    return fresh
  }

  /** Begins a transaction and takes the lock, unless that means a wait and too many connections wait already. */
  async function lock(connection: pg.PoolClient, organizationId: string, claim: Claim): Promise<Locked | undefined> {
    const sql = blamingSql(connection)
    const [, row] = await together(connection, () =>
      Promise.all([connection.query('BEGIN').catch(blame), sql<LockRow>(TRY_LOCK, [organizationId])]),
    )
    if (row) return toLocked(organizationId, row, clock)
    const lane = laneOf(claim)
    if (blocked[lane] >= MAX_BLOCKED[lane]) return void (await connection.query('ROLLBACK').catch(blame))
    blocked[lane]++
    return toLocked(organizationId, await sql<LockRow>(LOCK, [organizationId]).finally(() => blocked[lane]--), clock)
  }

  return async (organizationId, claim, take) => {
    for (const giveUpAt = performance.now() + MAX_LOCK_WAIT_MS; performance.now() < giveUpAt;) {
      const outcome = await connections.use(claim, async (connection) => {
        const locked = await lock(connection, organizationId, claim)
        if (!locked) return undefined
        const books = new Books(blamingSql(connection), locked, cacheFor(locked))
        // Only now, so that whoever came during the wait for the lock is in this batch.
        const outcome = await runEntries(books, take())
        const write = books.toWrite()
        await (write ? commit(connection, write) : connection.query('ROLLBACK').catch(blame))
        return outcome
      })
      if (outcome) {
        for (const answer of outcome.answers) answer()
        return outcome.left
      }
      await sleep(POLL_MS[laneOf(claim)])
    }
    throw busy()
  }
}

const laneOf = ({ isUrgent }: Claim): 'urgent' | 'ordinary' => (isUrgent ? 'urgent' : 'ordinary')

function blamingSql(connection: pg.PoolClient): Sql {
  return <Result>(...query: Parameters<Sql>) => sqlOn(connection)<Result>(...query).catch(blame)
}

/** Gateway keys are the installation's, so no organization's cached settings can vouch for one. */
const liveGatewayNeed = defineNeed<{ id: string }, boolean>(
  'liveGateway',
  { id: 'text' },
  'to_json(EXISTS (SELECT FROM gateway_keys WHERE id = r.id AND revoked_at IS NULL OFFSET 0))',
)

async function runEntries<Taken extends Entry>(
  books: Books,
  entries: Taken[],
): Promise<{ answers: (() => void)[]; left: Taken[] }> {
  await books.settings.loadAgents(entries.map(({ command }) => command.caller.agentId))
  const answers: (() => void)[] = []
  const [admitted, left, needs]: [Taken[], Taken[], Need[]] = [[], [], []]
  let dueAt = performance.now() + MAX_STEP_MS
  for (const entry of entries) {
    // The key may have been found in a cache. This is the check that a revocation cannot outrun.
    const { agentId, keyId, gatewayId } = entry.command.caller
    const isLive = keyId === undefined || books.settings.of(agentId).liveKeyIds.includes(keyId)
    if (!isLive) answers.push(() => entry.reject(unknownKey()))
    else if (admitted.length > 0 && (needs.length >= MAX_NEEDS || performance.now() > dueAt)) left.push(entry)
    else {
      admitted.push(entry)
      if (gatewayId) needs.push(liveGatewayNeed({ id: gatewayId }))
      for (const need of entry.command.needs(books)) needs.push(need)
    }
  }
  await books.load(needs)
  dueAt = performance.now() + MAX_STEP_MS
  for (const [index, entry] of admitted.entries()) {
    const { gatewayId } = entry.command.caller
    if (gatewayId && !books.require(liveGatewayNeed({ id: gatewayId }))) {
      answers.push(() => entry.reject(unknownGateway()))
      continue
    }
    const result = await entry.command.run(books)
    answers.push(() => entry.resolve(result))
    if (performance.now() > dueAt) return { answers, left: [...admitted.slice(index + 1), ...left] }
  }
  return { answers, left }
}
