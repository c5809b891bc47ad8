import PQueue from 'p-queue'

/** Of the 10 connections that payments have. */
const LOOKUPS_AT_ONCE = 2
const MAX_WAITING = 2000
const MAX_WAIT_MS = 5000

export type InTurn = <Found>(lookUp: () => Promise<Found>) => Promise<Found>

/** A queue for looking up what anyone can make up, such as a key, so that a flood leaves known callers their connections. */
export function createStrangersQueue(): InTurn {
  const queue = new PQueue({ concurrency: LOOKUPS_AT_ONCE })
  const full = (): Promise<never> => Promise.reject(new Error('Too many unknown callers are waiting'))
  return (lookUp) => {
    if (queue.size >= MAX_WAITING) return full()
    const due = performance.now() + MAX_WAIT_MS
    return queue.add(() => (performance.now() > due ? full() : lookUp()))
  }
}
