import { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { setImmediate } from 'node:timers/promises'
import { expect, it } from 'vitest'
import { Pace, replaceBytes } from './chunks'

it('replaces a sequence however the stream is cut, and loses no other byte', async () => {
  const whole = Buffer.from('--x---xy a --xy--xy --x')
  for (let size = 1; size <= whole.length; size++) {
    const chunks = Array.from({ length: Math.ceil(whole.length / size) }, (_, at) =>
      whole.subarray(at * size, (at + 1) * size),
    )
    const replaced = replaceBytes(Readable.from(chunks), [[Buffer.from('--xy'), Buffer.from('#')]])
    expect(await text(replaced)).toBe('--x-# a ## --x')
  }
})

it('moves the same few chunks in a turn of the event loop, however many streams share a pace', async () => {
  const [pace, chunk] = [new Pace(), Buffer.alloc(64 * 1024)]
  let moved = 0
  const streams = Array.from({ length: 20 }, async () => {
    for await (const { length } of pace.of(Readable.from([chunk, chunk]))) moved += length / chunk.length
  })
  await setImmediate()
  expect(moved).toBeLessThanOrEqual(8)
  await Promise.all(streams)
  expect(moved).toBe(40)
})
