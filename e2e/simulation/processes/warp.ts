import { syncBuiltinESMExports } from 'node:module'
import timers from 'node:timers/promises'
import { openClockFile } from './clock-file'

export const clock = openClockFile(process.argv[2]!, 'r')

const sleepers = new Set<{ until: number; wake: () => void }>()
const realNow = performance.now.bind(performance)
const now = (): number => realNow() + clock.read().jumpedMs

function sleep(ms = 0, value?: unknown, { signal }: { signal?: AbortSignal } = {}): Promise<unknown> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted()
    const timer = setTimeout(wake, ms)
    const sleeper = { until: now() + ms, wake }
    function wake(): void {
      clearTimeout(timer)
      sleepers.delete(sleeper)
      signal?.removeEventListener('abort', wake)
      if (signal?.aborted) reject(signal.reason)
      else resolve(value)
    }
    sleepers.add(sleeper)
    signal?.addEventListener('abort', wake)
  })
}

// A pause ends when simulated time has passed it. Time limits use other timers, and stay real.
Object.assign(timers, { setTimeout: sleep })
syncBuiltinESMExports()

export function wakeSleepers(): void {
  for (const { until, wake } of sleepers) if (until <= now()) wake()
}

/** For the indexer, whose back-off goes by the monotonic clock. A server measures Stripe's real deadline by it. */
export function warpMonotonicClock(isWarped: boolean): void {
  performance.now = isWarped ? now : realNow
}
