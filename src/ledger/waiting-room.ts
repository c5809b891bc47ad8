import { fault } from '@/core/errors'
import type { Services } from './services'

const MAX_WAITS_PER_AGENT = 100

/** Runs a wait that polls the database, of which one agent may have only so many at once. */
export async function inWaitingRoom<Result>(
  services: Services,
  agentId: string,
  wait: () => Promise<Result>,
): Promise<Result> {
  const waits = services.once('waiting-room', () => new Map<string, number>())
  const others = waits.get(agentId) ?? 0
  if (others >= MAX_WAITS_PER_AGENT) {
    throw fault(
      'busy',
      'agent_busy',
      `This agent has ${MAX_WAITS_PER_AGENT} calls waiting, which is the limit. Nothing was decided.`,
    )
  }
  waits.set(agentId, others + 1)
  try {
    return await wait()
  } finally {
    const left = (waits.get(agentId) ?? 1) - 1
    if (left > 0) waits.set(agentId, left)
    else waits.delete(agentId)
  }
}
