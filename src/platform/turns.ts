import type { IncomingMessage } from 'node:http'
import type { Readable } from 'node:stream'
import { setImmediate as nextTurn } from 'node:timers/promises'

// Answering a card takes about seven turns of the event loop. Limiting the work that each turn starts keeps them short.

/** Resolves in the first event-loop turn with room for work of this cost. Work starts in order of arrival. */
export type Throttle = (cost: number) => Promise<void>

/** Work that costs more than `perTurn` gets a turn to itself. Each turn first waits for `giveWay`. */
export function createThrottle(perTurn: number, giveWay?: () => Promise<void>): Throttle {
  const waiting: { cost: number; start: () => void }[] = []

  async function takeTurns(): Promise<void> {
    while (waiting.length > 0) {
      await nextTurn()
      await giveWay?.()
      let left = perTurn
      const firstLate = waiting.findIndex(({ cost }, index) => (left -= cost) < 0 && index > 0)
      for (const { start } of waiting.splice(0, firstLate < 0 ? waiting.length : firstLate)) start()
    }
  }

  return (cost) =>
    new Promise((start) => {
      if (waiting.push({ cost, start }) === 1) void takeTurns()
    })
}

/** A stream's first bytes are not throttled. This is more than an ordinary call or webhook has. */
const UNTHROTTLED_BYTES = 32 * 1024
const transfers = createThrottle(256 * 1024)

/** Yields a stream's chunks. All long streams together get only a few chunks in each turn of the event loop. */
export async function* throttled(stream: Readable): AsyncGenerator<Buffer> {
  let bytes = 0
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    bytes += chunk.length
    if (bytes > UNTHROTTLED_BYTES) await transfers(chunk.length)
    yield chunk
  }
}

/** When a request came, by `performance.now()`, if it was held back before any handler saw it. */
export const heldSince = new WeakMap<IncomingMessage, number>()
