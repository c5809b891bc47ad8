import { Readable } from 'node:stream'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { createThrottle, throttled } from './turns'

/** What `seen` gained in each turn of the event loop, until it has so many. */
async function byTurn(seen: unknown[], count: number) {
  const turns = []
  for (let had = 0; had < count; had = seen.length) {
    await nextTurn()
    if (seen.length > had) turns.push(seen.slice(had))
  }
  return turns
}

test('work starts in order, as much in a turn as fits, and what is too large gets a turn to itself', async () => {
  const takeTurn = createThrottle(4)
  const started: number[] = []
  for (const cost of [1, 3, 2, 9, 2, 2, 1]) void takeTurn(cost).then(() => started.push(cost))
  expect(await byTurn(started, 7)).toEqual([[1, 3], [2], [9], [2, 2], [1]])
})

test('nothing starts while the throttle gives way', async () => {
  let [release, hasStarted] = [() => {}, false]
  const starting = createThrottle(
    4,
    () => new Promise((resolve) => (release = resolve)),
  )(1).then(() => (hasStarted = true))
  for (let turn = 0; turn < 5; turn++) await nextTurn()
  expect(hasStarted).toBe(false)
  release()
  expect(await starting).toBe(true)
})

test('long streams share a few chunks in each turn', async () => {
  const chunks: Buffer[] = []
  const read = async () => {
    for await (const chunk of throttled(Readable.from([Buffer.alloc(64 * 1024)]))) chunks.push(chunk)
  }
  for (let count = 0; count < 10; count++) void read()
  expect((await byTurn(chunks, 10)).map(({ length }) => length)).toEqual([4, 4, 2])
})
