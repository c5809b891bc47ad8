import fc from 'fast-check'
import { beforeEach, expect, test, vi } from 'vitest'
import { HOUR_MS, SECOND_MS } from '@/core/time'
import { rpcError, type RpcErrorKind } from './errors'
import { LogRange, MAX_BLOCKS } from './log-range'

const KINDS: RpcErrorKind[] = ['unreachable', 'timeout', 'refused', 'malformed', 'too_much', 'rate_limited', 'lagging']

let nowMs = 0
beforeEach(() => void vi.spyOn(performance, 'now').mockImplementation(() => nowMs))

/** Asks for as much as the range allows, once a second, and counts the failures. */
function ask(range: LogRange, times: number, limit: bigint, problem = rpcError('URL', 'unreachable')) {
  let failures = 0
  for (let count = 0; count < times; count++, nowMs += SECOND_MS) {
    if (range.blocks <= limit) range.answered(range.blocks)
    else {
      range.failed(range.blocks, problem)
      failures++
    }
  }
  return failures
}

test('any limit is found, whatever the failure, and then seldom tried', () => {
  const property = fc.property(fc.bigInt(1n, 3000n), fc.constantFrom(...KINDS), (limit, kind) => {
    const range = new LogRange()
    const problem = rpcError('URL', kind)
    expect(ask(range, 12, limit, problem)).toBeLessThan(12)
    ask(range, 7200, limit, problem)
    expect(range.blocks).toBeOneOf([limit, limit + 1n])
    expect(ask(range, 3600, limit, problem)).toBeLessThanOrEqual(6)
  })
  fc.assert(property, { seed: 1, numRuns: 30 })
})

test('the range grows back after an outage of any length, even one in which a limit was named', () => {
  const named = fc.constantFrom(undefined, 10n)
  const property = fc.property(fc.nat(50), fc.constantFrom(...KINDS), named, (failures, kind, maxBlocks) => {
    const range = new LogRange()
    ask(range, failures, 0n, rpcError('URL', kind, { maxBlocks }))
    ask(range, 120, MAX_BLOCKS)
    expect(range.blocks).toBeGreaterThanOrEqual(maxBlocks ? maxBlocks - 1n : MAX_BLOCKS)
    nowMs += HOUR_MS
    ask(range, 120, MAX_BLOCKS)
    expect(range.blocks).toBe(MAX_BLOCKS)
  })
  fc.assert(property, { seed: 1, numRuns: 100 })
})

test('one failure narrows nothing, and neither does an outage that fails a single block too', () => {
  const range = new LogRange()
  const { blocks } = range
  ask(range, 1, 0n)
  expect(range.blocks).toBe(blocks)
  while (range.blocks > 1n) ask(range, 1, 0n)
  ask(range, 1, 0n)
  expect(range.blocks).toBe(blocks)
})

test('short ranges that are answered meanwhile do not hide that a long one keeps failing', () => {
  const range = new LogRange()
  for (let round = 0; round < 6; round++) {
    ask(range, 1, 10n)
    range.answered(2n)
  }
  expect(range.blocks).toBeLessThanOrEqual(10n)
})
