import { setTimeout as sleep } from 'node:timers/promises'
import { isFault } from '@/core/errors'
import type { Services } from '@/ledger/services'

const RETRY_MS = { first: 100, longest: 5000 }
/** In a long outage, audit-only writes beyond this number are dropped. Writes that release budget never are. */
const MAX_WAITING_NOTES = 10_000

interface DeferredWrites {
  running: Set<Promise<void>>
  isStopping: boolean
}

function deferredWritesOf(services: Services): DeferredWrites {
  return services.once('card-deferred-writes', () => ({ running: new Set<Promise<void>>(), isStopping: false }))
}

/**
 * Records a decline after Stripe has been answered, retrying while the ledger is busy or unreachable. If the server
 * stops first, Stripe's events and the periodic read still release the reservation.
 */
export function deferWrite(services: Services, kind: 'release' | 'note', work: () => Promise<unknown>): boolean {
  const writes = deferredWritesOf(services)
  if (kind === 'note' && writes.running.size >= MAX_WAITING_NOTES) {
    services.log.warn('A declined card was not recorded, since too many are waiting for the database')
    return false
  }
  const running = persist(writes, work)
    .catch((err: unknown) => services.log.error({ err }, 'A declined card could not be recorded'))
    .finally(() => writes.running.delete(running))
  writes.running.add(running)
  return true
}

async function persist(writes: DeferredWrites, work: () => Promise<unknown>): Promise<void> {
  for (let waitMs = RETRY_MS.first; ; waitMs = Math.min(2 * waitMs, RETRY_MS.longest)) {
    try {
      return void (await work())
    } catch (error) {
      if (writes.isStopping || !isFault(error)) throw error
    }
    await sleep(waitMs)
  }
}

export async function awaitDeferredWrites(services: Services): Promise<void> {
  const { running } = deferredWritesOf(services)
  while (running.size > 0) await Promise.all(running)
}

/** Gives each waiting write one last try. Call it at shutdown, once no more events are accepted. */
export function flushDeferredWrites(services: Services): Promise<void> {
  deferredWritesOf(services).isStopping = true
  return awaitDeferredWrites(services)
}
