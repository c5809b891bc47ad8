import { expect, test } from 'vitest'
import { wholeNumberSchema } from '@/core/schemas'
import { addressSchema, payableAddressSchema, payeeIdSchema, withChecksum } from './addresses'
import { NETWORKS } from './networks'

const ADDRESS = '0x209693Bc6afc0C5328bA36FaF03C514EF312287C'
const LOWER = ADDRESS.toLowerCase()
const SCHEMAS = [addressSchema, payableAddressSchema, payeeIdSchema]

const problemsOf = (schema, value) => schema.safeParse(value).error?.issues.map(({ message }) => message)

test.each([ADDRESS, ` ${ADDRESS}\n`, ADDRESS.replace('0x', '0X'), LOWER, LOWER.toUpperCase()])(
  '%j is an address',
  (typed) => {
    for (const schema of SCHEMAS) expect(schema.parse(typed)).toBe(LOWER)
  },
)

test.each([ADDRESS.replace('209', '208'), ADDRESS.replace('Bc', 'bc')])('%s is refused for its checksum', (typed) => {
  for (const schema of SCHEMAS) expect(problemsOf(schema, typed)).toEqual([expect.stringContaining('checksum')])
})

test('what is no address at all is not blamed on its checksum', () => {
  for (const schema of SCHEMAS)
    expect(problemsOf(schema, ADDRESS.slice(0, -1))).toEqual([expect.stringContaining('40 hexadecimal digits')])
})

test("a token's contract is no payee or wallet, but can be blocked or named in a rule", () => {
  const tokens = Object.values(NETWORKS).flatMap((network) => network.tokens.map(({ address }) => address))
  for (const token of [...tokens, `0x20c0${'1'.padStart(36, '0')}`]) {
    expect(problemsOf(payableAddressSchema, withChecksum(token))).toEqual([expect.stringContaining("token's")])
    expect(payeeIdSchema.parse(token)).toBe(token)
  }
})

test('only an address gets a checksum', () => {
  const others = ['cus_Ab', `0x${'ab'.repeat(32)}`, '']
  expect([LOWER, ...others].map(withChecksum)).toEqual([ADDRESS, ...others])
})

test('a count whose point may group thousands is refused', () => {
  expect(['1000', ' 7 ', '7.0', 7, '1000.000'].map((count) => wholeNumberSchema.parse(count))).toEqual([
    1000, 7, 7, 7, 1000,
  ])
  for (const count of ['1.000', '20.000', '1,000'])
    expect(problemsOf(wholeNumberSchema, count)).toEqual([expect.stringContaining('like 1000')])
})
