import { setTimeout as sleep } from 'node:timers/promises'
import { isFault } from '@/core/errors'
import type { Services } from '@/ledger/services'

const RETRY_MS = { first: 100, longest: 5000 }
/** In a long outage, what is only for the audit is dropped past this. What gives budget back never is. */
const MAX_WAITING_NOTES = 10_000

interface Aftermath {
  running: Set<Promise<void>>
  isStopping: boolean
}

function aftermathOf(services: Services): Aftermath {
  return services.once('card-aftermath', () => ({ running: new Set<Promise<void>>(), isStopping: false }))
}

/**
 * Writes down what Stripe has been told already, trying for as long as the ledger is busy or out of reach.
 * If the server stops first, Stripe's events and the periodic read still end the reservation.
 */
export function afterAnswer(services: Services, kind: 'release' | 'note', work: () => Promise<unknown>): boolean {
  const aftermath = aftermathOf(services)
  if (kind === 'note' && aftermath.running.size >= MAX_WAITING_NOTES) {
    services.log.warn('A declined card was not recorded, since too many are waiting for the database')
    return false
  }
  const running = persist(aftermath, work)
    .catch((err: unknown) => services.log.error({ err }, 'A declined card could not be recorded'))
    .finally(() => aftermath.running.delete(running))
  aftermath.running.add(running)
  return true
}

async function persist(aftermath: Aftermath, work: () => Promise<unknown>): Promise<void> {
  for (let waitMs = RETRY_MS.first; ; waitMs = Math.min(2 * waitMs, RETRY_MS.longest)) {
    try {
      return void (await work())
    } catch (error) {
      if (aftermath.isStopping || !isFault(error)) throw error
    }
    await sleep(waitMs)
  }
}

export async function aftermathSettled(services: Services): Promise<void> {
  const { running } = aftermathOf(services)
  while (running.size > 0) await Promise.all(running)
}

/** For a server that is stopping, once it takes no more events. All that waits gets one more try. */
export function finishAftermath(services: Services): Promise<void> {
  aftermathOf(services).isStopping = true
  return aftermathSettled(services)
}
