import { setTimeout as sleep } from 'node:timers/promises'
import { fault, type Fault } from '@/core/errors'
import type { Statement } from './books/sql'
import type { Ledger } from './ledger'
import { COUNTS_AS_SPEND, inDoubtSql } from './payment'
import type { Services } from './services'

const MAX_WAITS_PER_AGENT = 100

interface Room {
  waitsByAgent: Map<string, Set<AbortController>>
  isClosed: boolean
}

export function roomOf(services: Services): Room {
  return services.once('waiting-room', () => ({ waitsByAgent: new Map(), isClosed: false }))
}

function turnedAway(why: string): Fault {
  return fault('busy', 'agent_busy', `${why} Nothing was decided.`)
}

/** Runs a wait that polls the database, of which one agent may have only so many at once. */
export async function inWaitingRoom<Result>(
  services: Services,
  { agentId, signal }: { agentId: string; signal?: AbortSignal },
  wait: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const room = roomOf(services)
  const waits = room.waitsByAgent.get(agentId) ?? new Set()
  if (waits.size >= MAX_WAITS_PER_AGENT)
    throw turnedAway(`This agent has ${MAX_WAITS_PER_AGENT} calls waiting, which is the limit.`)
  const ending = new AbortController()
  if (room.isClosed) ending.abort()
  room.waitsByAgent.set(agentId, waits.add(ending))
  try {
    return await wait(signal ? AbortSignal.any([signal, ending.signal]) : ending.signal)
  } catch (error) {
    const wasEnded = ending.signal.aborted && error instanceof Error && error.name === 'AbortError'
    throw wasEnded ? turnedAway('The server is stopping, so call again.') : error
  } finally {
    waits.delete(ending)
    if (waits.size === 0) room.waitsByAgent.delete(agentId)
  }
}

/** Ends every wait at shutdown, with an error that tells its client to retry. */
export function closeWaitingRoom(services: Services): void {
  const room = roomOf(services)
  room.isClosed = true
  for (const waits of room.waitsByAgent.values()) for (const ending of waits) ending.abort()
}

const FIRST_PAUSE_MS = 20
const LONGEST_PAUSE_MS = 500

/** Whether the wait is over: every payment was delivered, released or had its lease renewed, or one is in doubt. */
const IS_OVER: Statement = {
  name: 'is-wait-over',
  text: `SELECT to_json(coalesce(bool_or(${inDoubtSql('$3::timestamptz')}), true))::text AS result
    FROM json_array_elements_text($1::json) AS r(id), LATERAL (SELECT * FROM payments WHERE id = r.id LIMIT 1) p
    WHERE delivery <> 'delivered' AND ${COUNTS_AS_SPEND.sql} AND (in_doubt OR lease_at < $2::timestamptz)`,
}

/** Waits, without the lock or a connection, until these payments are delivered, renew their lease or fall in doubt. */
export async function awaitOtherClient(
  ledger: Ledger,
  paymentIds: string[],
  since: Date,
  signal: AbortSignal,
): Promise<void> {
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
    await sleep(pauseMs, undefined, { signal })
    const values = [JSON.stringify(paymentIds), since.toISOString(), (await ledger.now()).toISOString()]
    if (await ledger.read<boolean>(IS_OVER, values)) return
  }
}
