import { Attribution } from 'mppx/tempo'
import { expect, it } from 'vitest'
import { challenge } from '@/testing/challenges'
import { readOffers } from '../../paid-request/messages/offers'
import { FEE_MANAGER, maxFeeOf } from './terms'
import { charge, header, NOW, OUSD, PARTNER, PATH_USD, RECIPIENT, USDC_E } from './testing/challenges'
import { tempoTermsFor } from './to-terms'

const read = (wwwAuthenticate: string, paymentRequired?: unknown) =>
  readOffers({ wwwAuthenticate, paymentRequired }, NOW)
const offerOf = async (text: string) => (await read(text)).offers[0]
const expiring = (seconds: number) => ({ expires: new Date(+NOW + seconds * 1000).toISOString() })
const split = (amount: string, recipient = PARTNER) => ({ amount, recipient })
const detailed = (details: object, fields = {}) => header(charge({}, details), fields)

it('reads each challenge among other schemes, after the offers of x402, and one bad one spoils no other', async () => {
  const description = 'Rain, Payment id="x" — or shine'
  const schemes = ['Bearer realm="a, Payment b"', header(charge({ currency: OUSD }), { description }), 'Basic YQ==']
  const { offers, texts } = await read(
    [...schemes, 'Payment request="!"', 'Payment', header(charge({ description: 'Hourly' })), 'Negotiate'].join(', '),
    challenge(),
  )
  expect(offers).toMatchObject([
    { index: 0, protocol: 'x402', errors: [] },
    { index: 1, protocol: 'mpp', errors: [], token: { symbol: 'OUSD' }, amountMicros: 20_000n, payTo: RECIPIENT },
    { index: 2, errors: ['malformed_offer'] },
    { index: 3, errors: ['malformed_offer'] },
    { index: 4, errors: [], token: { symbol: 'pathUSD' }, network: { money: 'test' } },
  ])
  expect(offers[1].challenge.serialized).toBe(schemes[1])
  expect(texts).toEqual(expect.arrayContaining([description, 'Hourly']))
})

it.each([
  ['another method', header(charge(), { method: 'stripe' }), 'unsupported_scheme'],
  ['another intent', header(charge(), { intent: 'session' }), 'unsupported_scheme'],
  ['only push mode', detailed({ supportedModes: ['push'] }), 'unsupported_transfer_method'],
  ['a memo of its own', detailed({ memo: `0x${'ab'.repeat(32)}` }), 'unsupported_transfer_method'],
  ['an unknown chain', detailed({ chainId: 8453 }), 'network_not_allowed'],
  ['no chain, for a token that both have', detailed({ chainId: undefined }), 'network_not_allowed'],
  ["the other chain's token", header(charge({ currency: USDC_E })), 'asset_not_allowed'],
  ['no price', header(charge({ amount: '0' })), 'invalid_amount'],
  ['a price in dollars', header(charge({ amount: '0.02' })), 'invalid_amount'],
  ['splits that take it all', detailed({ splits: [split('15000'), split('5000')] }), 'invalid_amount'],
  ['a negative split', detailed({ splits: [split('-1')] }), 'invalid_amount'],
  ['eleven splits', detailed({ splits: Array(11).fill(split('1')) }), 'malformed_offer'],
  ['no recipient', header(charge({ recipient: undefined })), 'invalid_pay_to'],
  ['a token for a recipient', header(charge({ recipient: OUSD })), 'invalid_pay_to'],
  ['a split that would pass for a fee', detailed({ splits: [split('1', FEE_MANAGER)] }), 'invalid_pay_to'],
  ['another header for the credential', header(charge(), { header: 'Cookie' }), 'malformed_offer'],
  ['a control character', header(charge(), { id: 'a\0b' }), 'malformed_offer'],
  ['a date that is none', header(charge(), { expires: '2027-13-45T00:00:00Z' }), 'malformed_offer'],
  ['too little time', header(charge(), expiring(4)), 'challenge_expired'],
  ['too little time for a sponsor', detailed({ feePayer: true }, expiring(16)), 'challenge_expired'],
])('cannot pay a challenge with %s', async (_, text, code) => {
  expect((await offerOf(text)).errors).toEqual([code])
})

it('takes a missing chain from a token that only one chain has', async () => {
  const offer = await offerOf(header(charge({ currency: USDC_E, methodDetails: undefined })))
  expect(offer).toMatchObject({ errors: [], network: { chainId: 4217 } })
})

it('reads either protocol when the other is malformed or past a limit, and names the cause when neither reads', async () => {
  expect((await read(header(), { title: 'Payment Required' })).offers).toMatchObject([{ index: 0, protocol: 'mpp' }])
  for (const [text, cause] of [
    ['Bearer', 'no Payment scheme'],
    [header(charge(), { description: 'a'.repeat(66_000) }), '64 KB'],
    [Array(101).fill(header()).join(), '100 MPP offers'],
  ]) {
    expect((await read(text, challenge())).offers).toMatchObject([{ protocol: 'x402' }])
    await expect(read(text)).rejects.toMatchObject({
      code: 'invalid_challenge',
      message: expect.stringContaining(cause),
    })
  }
})

it('checks a long description, and does not echo it', async () => {
  const description = 'word '.repeat(4000)
  const { offers, texts } = await read(header(charge(), { description }))
  expect([offers[0].challenge.serialized, texts]).toEqual([header(), [description]])
})

it("fixes a transaction that gives the recipient what the splits leave, under mppx's own memo", async () => {
  const memo = `0x${'ab'.repeat(32)}`
  const offer = await offerOf(detailed({ splits: [{ ...split('3000'), memo }, split('2000')] }))
  const terms = tempoTermsFor(offer, `0x${'C3'.repeat(20)}`, 'the nonce', NOW)
  const attribution = Attribution.encode({ challengeId: 'id-1', serverId: 'api.example.com', clientId: 'the nonce' })
  expect(terms).toMatchObject({ from: `0x${'c3'.repeat(20)}`, token: PATH_USD, validBefore: +NOW / 1000 + 25 })
  expect(terms.transfers).toEqual([
    { to: RECIPIENT, amount: '15000', memo: attribution },
    { to: PARTNER, amount: '3000', memo },
    { to: PARTNER, amount: '2000' },
  ])
  expect(maxFeeOf(terms)).toBe(36_000n)
})

it('never outlasts its challenge', async () => {
  const offer = await offerOf(header(charge(), expiring(10.9)))
  expect(tempoTermsFor(offer, PARTNER, 'n', NOW).validBefore).toBe(+NOW / 1000 + 10)
  expect(tempoTermsFor(offer, PARTNER, 'n', new Date(+NOW + 6000))).toBeUndefined()
})
