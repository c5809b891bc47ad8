import fc from 'fast-check'
import { expect, test } from 'vitest'
import type { z } from 'zod'
import { readBlock } from '../rpc/blocks'
import type { Endpoint } from '../rpc/endpoint'
import { findBlockAt } from './find-block'

function chainOf(timestampOf: (number: number) => number) {
  const chain = {
    requests: 0,
    request: (_: string, [number]: string[], schema: z.ZodType) => {
      chain.requests++
      const timestamp = `0x${timestampOf(Number(number)).toString(16)}`
      return Promise.resolve(schema.parse({ number, timestamp, hash: `0x${'0'.repeat(64)}` }))
    },
  }
  return chain as unknown as Endpoint & { requests: number }
}

test('finds the last block of a time, whatever the gaps between blocks and the guess', async () => {
  const gaps = fc.array(fc.constantFrom(0, 0, 1, 2, 40), { minLength: 1, maxLength: 200, size: 'max' })
  const property = fc.asyncProperty(gaps, fc.nat(2000), fc.bigInt(0n, 300n), async (seconds, time, guess) => {
    let sum = 10
    const timestamps = seconds.map((gap) => (sum += gap))
    const chain = chainOf((number) => timestamps[number]!)
    const head = await readBlock(chain, BigInt(timestamps.length - 1))
    const { number } = await findBlockAt(chain, head, new Date(time * 1000), { guess })
    const last = timestamps.findLastIndex((timestamp) => timestamp <= time)
    expect(Number(number)).toBe(Math.max(last, 0))
  })
  await fc.assert(property, { seed: 1, numRuns: 500 })
})

test('a year of 200 ms blocks is searched in a number of requests that grows with its logarithm', async () => {
  const chain = chainOf((number) => Math.floor(number / 5))
  const head = await readBlock(chain, 160_000_000n)
  expect((await findBlockAt(chain, head, new Date(1_234_567_000))).number).toBe(6_172_839n)
  expect(chain.requests).toBeLessThan(60)
})
