import fc from 'fast-check'
import { expect } from 'vitest'
import { fuzz, mutatedJson, mutatedText } from '@/testing/fuzz'
import { isPayableMpp, splitHeader } from './offer'
import { readMppOffer } from './read-mpp-offer'
import { charge, header, NOW, OUSD, PARTNER, PATH_USD, USDC_E } from './testing/challenges'
import { paysOffer, tempoTermsFor } from './to-terms'

// The rules for a charge, written out again with nothing of the reader's.
const TOKENS = new Map([
  [4217, [OUSD, USDC_E, PATH_USD]],
  [42431, [OUSD, PATH_USD]],
])
const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value)
const lower = (value) => (typeof value === 'string' ? value.toLowerCase() : '')
const units = (value) =>
  (Number.isSafeInteger(value) || typeof value === 'string') && /^[0-9]+$/.test(value) ? BigInt(value) : 0n
const isOwned = (to) => /^0x[0-9a-f]{40}$/.test(to) && BigInt(to) >= 2n ** 32n && !/^0x(20c00{20}|feec0{36})/.test(to)

function transfersOf({ amount, currency, recipient, methodDetails }) {
  if (!isObject(methodDetails ?? {})) return
  const { chainId, feePayer, memo, supportedModes, splits } = methodDetails ?? {}
  const chain = chainId ?? (lower(currency) === USDC_E ? 4217 : 0)
  if (!TOKENS.get(chain)?.includes(lower(currency)) || typeof (feePayer ?? false) !== 'boolean') return
  const [modes, parts] = [supportedModes ?? ['pull'], splits ?? []]
  if (!Array.isArray(modes) || !modes.includes('pull') || modes.some((mode) => typeof mode !== 'string')) return
  if ((memo ?? '') !== '' || !Array.isArray(parts) || parts.length > 10 || !parts.every(isObject)) return
  if (
    parts.some((part) => part.memo != null && !(typeof part.memo === 'string' && /^0x[0-9a-f]{64}$/i.test(part.memo)))
  )
    return
  const others = parts.map((part) => [lower(part.recipient), units(part.amount)])
  const all = [[lower(recipient), others.reduce((left, [, part]) => left - part, units(amount))], ...others]
  if (units(amount) >= 2n ** 256n || !all.every(([to, micros]) => isOwned(to) && micros > 0n)) return
  return { chain, token: lower(currency), sponsored: feePayer === true, all }
}

const splits = [
  { recipient: PARTNER, amount: '5000' },
  { recipient: PARTNER, amount: '1', memo: `0x${'ab'.repeat(32)}` },
]
const charges = fc.constantFrom(
  charge(),
  charge({ currency: USDC_E }, { chainId: 4217, feePayer: true, supportedModes: ['push', 'pull'] }),
  charge({ currency: OUSD, description: 'A forecast' }, { splits }),
)
const mutated = mutatedJson(
  charges,
  ['chainId', 'splits', 'memo', 'feePayer', 'supportedModes', 'amount', '__proto__'],
  [
    ...[4217, 42431, '4217', OUSD, USDC_E, PARTNER, `0x${'0'.repeat(40)}`, splits, ['pull'], ['push']],
    ...[
      '0',
      '-',
      '.5',
      'e3',
      ' ',
      '\0',
      '0x',
      '14999',
      '20000',
      `${2n ** 256n}`,
      0,
      -1,
      0.5,
      2 ** 53,
      null,
      true,
      [],
      {},
    ],
  ],
)

fuzz('a charge is payable exactly when the rules say so, by transfers of just what it asks', 600, mutated, (json) => {
  const request = Buffer.from(JSON.stringify(json)).toString('base64url')
  const offer = readMppOffer(header().replace(/request="[^"]*"/, `request="${request}"`), 0, NOW)
  const terms = isPayableMpp(offer) ? tempoTermsFor(offer, PARTNER, 'nonce', NOW) : undefined
  const all = terms?.transfers.map(({ to, amount }) => [to, BigInt(amount)])
  expect(terms && { chain: terms.chainId, token: terms.token, sponsored: terms.sponsored, all }).toEqual(
    transfersOf(json),
  )
})

const damaged = mutatedText(
  charges.map((json) => `Bearer realm="a", ${header(json, { description: 'a "b", c', opaque: 'e30' })}, ${header()}`),
  ['"', '\\', '\\u0000', '\\ud800', ',', '=', ' ', '\n', ', Payment ', ', header="x"', ', expires="1"', ', id=2'],
)

fuzz('a damaged header never throws, and what is echoed of it can be stored and read again', 200, damaged, (text) => {
  const [first] = splitHeader(`${header()}, Basic YQ==, ${text}`).payment
  expect(first).toBe(header())
  const offers = splitHeader(text).payment.map((one) => readMppOffer(one, 0, NOW))
  for (const offer of offers.filter(isPayableMpp)) {
    const { serialized } = offer.challenge
    expect(serialized).toMatch(/^[\x20-\x7e\x80-\xff]+$/)
    const again = readMppOffer(serialized, 0, NOW)
    expect(again).toEqual(offer)
    expect(paysOffer(tempoTermsFor(offer, PARTNER, 'nonce', NOW), again)).toBe(true)
  }
})
