import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { BASE, BASE_SEPOLIA, NETWORKS } from '@/chains/networks'
import { MAX_CHALLENGE_BYTES } from '@/core/limits'
import { offer, PAY_TO } from '@/testing/challenges'
import { isOnHost } from '../../paid-request/messages/offers'
import { isPayable } from './challenge'
import { readChallenge } from './read-challenge'

const USDC = NETWORKS[BASE_SEPOLIA].usdc.address
const read = (changes: Record<string, unknown>) =>
  readChallenge({ x402Version: 2, accepts: [offer(changes)] }).offers[0]!
const errorWith = (text: string) =>
  expect.objectContaining({ code: 'invalid_challenge', message: expect.stringContaining(text) })

describe('an offer', () => {
  it.each([
    ['version 2', {}],
    ["version 1's names", { network: 'base-sepolia', amount: undefined, maxAmountRequired: '10000' }],
    ['two equal amounts', { maxAmountRequired: '10000' }],
    ['an amount that is a number', { amount: 10000 }],
    ['an asset in lower case', { asset: USDC.toLowerCase() }],
    ['an asset by its CAIP-19 name', { asset: `eip155:84532/erc20:${USDC}` }],
    ['a payee in upper case', { payTo: `0x${PAY_TO.slice(2).toUpperCase()}` }],
    ['no domain', { extra: null }],
    ['the whole pinned domain', { extra: { name: 'USDC', version: '2', chainId: 84532, verifyingContract: USDC } }],
  ])('is payable with %s', (_, changes) => {
    expect(read(changes)).toMatchObject({
      errors: [],
      amountMicros: 10_000n,
      payTo: PAY_TO,
      network: { chainId: 84532 },
    })
  })

  it.each([
    ['unsupported_scheme', { scheme: 'upto' }],
    ['unsupported_transfer_method', { extra: { assetTransferMethod: 'permit2' } }],
    ['network_not_allowed', { network: 'solana', payTo: 'somebody' }],
    ['asset_not_allowed', { asset: NETWORKS[BASE].usdc.address }],
    ['asset_not_allowed', { asset: `eip155:8453/erc20:${USDC}` }],
    ['asset_not_allowed', { asset: `${USDC}eip155:84532/erc20:` }],
    ['asset_not_allowed', { asset: 'USDC' }],
    ['invalid_amount', { maxAmountRequired: '10001' }],
    ...['0', '-1', '0.01', '1e4', '0x10', ' 1', '', 0.5, 2 ** 53, null, String(2n ** 256n)].map(
      (amount) => ['invalid_amount', { amount }] as [string, Record<string, unknown>],
    ),
    ['invalid_pay_to', { payTo: `0x${'0'.repeat(40)}` }],
    ['invalid_pay_to', { payTo: `0x${'0'.repeat(36)}dEaD` }],
    ['invalid_pay_to', { payTo: '' }],
    ['foreign_domain', { extra: { name: 'USD Coin', version: '2' } }],
    ['foreign_domain', { extra: { name: 'USDC', version: '1' } }],
    ['foreign_domain', { extra: { chainId: 8453 } }],
    ['foreign_domain', { extra: { verifyingContract: PAY_TO } }],
    ['foreign_domain', { extra: { eip712: { name: 'GatewayWalletBatched' } } }],
  ])('has the error %s with %j', (code, changes) => {
    expect(read(changes).errors).toEqual([code])
  })

  it('has an amount up to the largest uint256, and none in another asset', () => {
    expect(read({ amount: String(2n ** 256n - 1n) }).amountMicros).toBe(2n ** 256n - 1n)
    expect(read({ asset: PAY_TO }).amountMicros).toBeUndefined()
  })

  it.each([
    [5, 30],
    [90.5, 90],
    ['120', 120],
    [31_536_000, 300],
    [undefined, 300],
  ])('with a timeout of %s is valid for %s s', (maxTimeoutSeconds, seconds) => {
    expect(read({ maxTimeoutSeconds }).validitySeconds).toBe(seconds)
  })

  it('is not spoiled by any other', () => {
    const fields = fc.dictionary(fc.constantFrom(...Object.keys(offer()), 'resource'), fc.jsonValue({ maxDepth: 3 }))
    const other = fc.oneof(fc.jsonValue({ maxDepth: 3 }), fields.map(offer))
    fc.assert(
      fc.property(other, (raw) => isPayable(readChallenge({ x402Version: 2, accepts: [raw, offer()] }).offers[1]!)),
      { seed: 1, numRuns: 500 },
    )
  })
})

describe('a challenge', () => {
  it('gives every resource and every piece of prose', () => {
    const challenge = readChallenge({
      x402Version: 2,
      error: 'one',
      description: 'two',
      resource: { url: 'https://a.example/x', description: 'three' },
      accepts: [offer({ resource: 'https://b.example/y', description: 'four' })],
      extensions: { bazaar: { fields: [{ description: 'five', name: 'city' }] } },
    })
    expect(challenge.texts).toEqual(['one', 'two', 'three', 'four', 'five'])
    expect(challenge.offers[0]!.resources).toEqual(['https://a.example/x', 'https://b.example/y'])
  })

  it.each([undefined, 'pay me', [], {}, { x402Version: 3, accepts: [] }, { x402Version: 1, accepts: {} }])(
    'is not %j',
    (json) => expect(() => readChallenge(json)).toThrow(errorWith('challenge')),
  )

  it('may have 128 KB, counted in bytes', () => {
    const room = MAX_CHALLENGE_BYTES - JSON.stringify({ x402Version: 2, accepts: [], error: '' }).length
    expect(readChallenge({ x402Version: 2, accepts: [], error: 'a'.repeat(room) }).offers).toEqual([])
    for (const error of ['a'.repeat(room + 1), '€'.repeat(room / 2), '\0'.repeat(room / 5)]) {
      expect(() => readChallenge({ x402Version: 2, accepts: [], error })).toThrow(errorWith('128 KB'))
    }
  })

  it('may have 1000 offers', () => {
    const withOffers = (count: number) => ({ x402Version: 2, accepts: Array(count).fill(0) })
    expect(readChallenge(withOffers(1000)).offers).toHaveLength(1000)
    expect(() => readChallenge(withOffers(1001))).toThrow(errorWith('1000 offers'))
  })

  it('may have 32 levels', () => {
    const nested = (levels: number) =>
      JSON.parse(`{"x402Version":2,"accepts":[],"extensions":${'['.repeat(levels - 1)}${']'.repeat(levels - 1)}}`)
    expect(readChallenge(nested(32)).version).toBe(2)
    expect(() => readChallenge(nested(33))).toThrow(errorWith('32 levels'))
    expect(() => readChallenge(nested(60_000))).toThrow(errorWith('32 levels'))
  })
})

it.each([
  ['https://api.example.com/other?q=1', true],
  ['http://API.example.com./x', true],
  ['http://api.example.com:443/x', true],
  ['/x', true],
  ['', true],
  ['https://api.example.com:8443/x', false],
  ['https://api.example.com@other.example/x', false],
  ['//other.example/x', false],
  ['\\\\other.example/x', false],
  ['https://', false],
])('the resource "%s" is on api.example.com: %s', (resource, expected) => {
  expect(isOnHost(resource, new URL('https://api.example.com/x'))).toBe(expected)
})
