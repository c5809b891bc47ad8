import { Readable } from 'node:stream'
import { expect, it } from 'vitest'
import { offer, PAY_TO } from '@/testing/challenges'
import { decodeHeader, encodeHeader } from '../../paid-request/messages/json'
import type { PayableX402Offer } from './challenge'
import { decodeChallenge } from './decode-challenge'
import { type SignedAuthorization, writePayment } from './payment'
import { readChallenge } from './read-challenge'
import { readSettlement } from './read-settlement'

const payload: SignedAuthorization = {
  signature: '0x01',
  authorization: { from: PAY_TO, to: PAY_TO, value: '10000', validAfter: '0', validBefore: '1', nonce: '0x02' },
}
const bodyOf = (text: string) => () => Readable.from([Buffer.from(text)])

function pay(json: object) {
  const challenge = readChallenge(json)
  const { name, value } = writePayment(challenge, challenge.offers[0] as PayableX402Offer, payload)
  return [name, decodeHeader(value)]
}

it('reads the header before the body, and the body where there is no header', async () => {
  expect(await decodeChallenge({ 'payment-required': encodeHeader({ a: '€' }) }, bodyOf('{"b":1}'))).toEqual({ a: '€' })
  expect(await decodeChallenge({}, bodyOf('\uFEFF{"b":1}'))).toEqual({ b: 1 })
  expect(await decodeChallenge({}, bodyOf('<html>'))).toBeUndefined()
  await expect(decodeChallenge({}, bodyOf(' '.repeat(200_000)))).rejects.toThrow('128 KB')
})

it('echoes the offer and the extensions untouched in version 2', () => {
  const echoed = { resource: { url: '/x', description: 'Data' }, extensions: { bazaar: { info: [1] } } }
  const accepted = offer({ unknown: { field: true } })
  expect(pay({ x402Version: 2, accepts: [accepted], ...echoed })).toEqual([
    'payment-signature',
    { x402Version: 2, accepted, payload, ...echoed },
  ])
})

it("leaves out a resource's prose that would make the header too long for the seller", () => {
  const [, payment] = pay({
    x402Version: 2,
    accepts: [offer()],
    resource: { url: '/x', description: 'a'.repeat(20_000) },
  })
  expect(payment).toEqual({ x402Version: 2, accepted: offer(), payload, resource: { url: '/x' } })
})

it("answers version 1 with the seller's own name for the network", () => {
  expect(pay({ x402Version: 1, accepts: [offer({ network: 'base-sepolia' })] })).toEqual([
    'x-payment',
    { x402Version: 1, scheme: 'exact', network: 'base-sepolia', payload },
  ])
})

it('reads a settlement of either version, and ignores what is not one', () => {
  const transaction = `0x${'ab'.repeat(32)}`
  expect(readSettlement({ 'x-payment-response': encodeHeader({ transaction }) })).toEqual({ transaction })
  expect(readSettlement({ 'payment-response': encodeHeader({ transaction: '', errorReason: 'no' }) })).toEqual({
    errorReason: 'no',
  })
  expect(readSettlement({ 'payment-response': '!' })).toEqual({})
  expect(readSettlement({})).toEqual({})
})
