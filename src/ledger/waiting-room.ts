import { fault, type Fault } from '@/core/errors'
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

/** For a server that is stopping. Each wait ends at its next pause, with an answer that has its client try again. */
export function closeWaitingRoom(services: Services): void {
  const room = roomOf(services)
  room.isClosed = true
  for (const waits of room.waitsByAgent.values()) for (const ending of waits) ending.abort()
}
