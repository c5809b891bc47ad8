import fc from 'fast-check'
import { expect, test } from 'vitest'
import { formatUsd, MAX_MICROS, parseUsd } from './money'

test.each([
  ['$5', 5_000_000n],
  [' 5.00 ', 5_000_000n],
  ['0,25', 250_000n],
  ['.5', 500_000n],
  ['5 USD', 5_000_000n],
  ['0,007', 7000n],
  ['1,000.50', 1_000_500_000n],
  ['1.000,50', 1_000_500_000n],
  ['1,000,000', 1_000_000_000_000n],
  ['1\u00a0000', 1_000_000_000n],
  ['0.0000010', 1n],
  ['1.000', 1_000_000n],
])('reads %j as people mean it', (typed, micros) => {
  expect(parseUsd(typed)).toEqual({ micros })
})

test.each([
  ['1,000', 'ambiguous'],
  ['$25,000', 'ambiguous'],
  ['0.0000001', 'too_precise'],
  ['1000000001', 'too_large'],
  ['', 'not_an_amount'],
  ['.', 'not_an_amount'],
  ['-5', 'not_an_amount'],
  ['1e3', 'not_an_amount'],
  ['€5', 'not_an_amount'],
  ['1,2,3', 'not_an_amount'],
  ['5 5', 'not_an_amount'],
])('refuses %j as %s', (typed, problem) => {
  expect(parseUsd(typed)).toEqual({ problem })
})

test('writes as many decimals as an amount needs, and at least two', () => {
  expect([0n, 7000n, 10_000n, 1_500_000n, 1n, -250_000n].map(formatUsd)).toEqual([
    '0.00',
    '0.007',
    '0.01',
    '1.50',
    '0.000001',
    '-0.25',
  ])
})

test('reads back whatever it writes', () => {
  const readsBack = fc.property(fc.bigInt(0n, MAX_MICROS), (micros) => {
    expect(parseUsd(formatUsd(micros))).toEqual({ micros })
  })
  fc.assert(readsBack, { seed: 1 })
})
