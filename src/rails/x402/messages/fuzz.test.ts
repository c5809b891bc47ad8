import { Readable } from 'node:stream'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { challenge, offer, PAY_TO, SELLER_URL } from '@/testing/challenges'
import { fuzz, joined, mutatedJson, mutatedText } from '@/testing/fuzz'
import { decodeHeader, parseJson } from '../../paid-request/messages/json'
import { isOnHost } from '../../paid-request/messages/offers'
import { isPayable } from './challenge'
import { decodeChallenge } from './decode-challenge'
import { writePayment } from './payment'
import { readChallenge } from './read-challenge'

// The rules for an offer, written out again with nothing of the reader's.
const CHAINS = [
  { names: ['eip155:8453', 'base'], id: 8453, token: '0x833589fcd6edb6e08f4c7c32d4f71b54bda02913', name: 'USD Coin' },
  {
    names: ['eip155:84532', 'base-sepolia'],
    id: 84532,
    token: '0x036cbd53842c5426634e7929541ec2318f3dcf7e',
    name: 'USDC',
  },
]
const ZERO = `0x${'0'.repeat(40)}`
const BURN = `0x${'0'.repeat(36)}dEaD`
const lower = (value) => (typeof value === 'string' ? value.toLowerCase() : value)
const text = (value) => (Number.isSafeInteger(value) ? String(value) : value)

/** What an offer asks for, if the rules let it be paid. */
function termsOf(raw) {
  const chain = CHAINS.find(({ names }) => names.includes(raw?.network))
  if (!chain || raw.scheme !== 'exact' || ![undefined, null, 'eip3009'].includes(raw.extra?.assetTransferMethod)) return
  if (![undefined, null, 'authorization', 'upfront'].includes(raw.extra?.paymentFlow)) return
  if (![chain.token, `eip155:${chain.id}/erc20:${chain.token}`].includes(lower(raw.asset))) return

  const amounts = [raw.amount, raw.maxAmountRequired].filter((amount) => amount != null).map(text)
  if (!amounts.every((amount) => typeof amount === 'string' && /^[0-9]+$/.test(amount))) return
  const [micros = 0n, second = micros] = amounts.map(BigInt)
  if (micros === 0n || micros !== second || micros >= 2n ** 256n) return

  const payTo = lower(raw.payTo)
  if (typeof payTo !== 'string' || !/^0x[0-9a-f]{40}$/.test(payTo) || BigInt(payTo) < 2n ** 32n) return
  if (CHAINS.some(({ token }) => token === payTo)) return
  const pinned = { name: chain.name, version: '2', chainId: `${chain.id}`, verifyingContract: chain.token, salt: null }
  for (const domain of [raw.extra, raw.extra?.domain, raw.extra?.eip712, raw.extra?.eip712?.domain])
    for (const [field, value] of Object.entries(pinned)) {
      const named = field === 'verifyingContract' ? lower(domain?.[field]) : text(domain?.[field])
      if (named != null && named !== value) return
    }
  return { chainId: chain.id, micros, payTo }
}

const v1Offer = offer({ network: 'base-sepolia', amount: undefined, maxAmountRequired: '10000', resource: SELLER_URL })
const wholeDomain = { name: 'USDC', version: '2', chainId: 84532, verifyingContract: CHAINS[1].token }
const originals = fc.constantFrom(
  challenge(),
  { x402Version: 1, error: 'X-PAYMENT header is required', accepts: [v1Offer] },
  challenge([offer({ network: 'eip155:8453' }), offer({ extra: { eip712: { domain: wholeDomain } } })]),
  { ...challenge(), extensions: { bazaar: { info: { input: { method: 'GET' }, description: 'A city' } } } },
)
const challenges = mutatedJson(
  originals,
  [
    'amount',
    'maxAmountRequired',
    'assetTransferMethod',
    'paymentFlow',
    'domain',
    'salt',
    'chainId',
    'resource',
    '__proto__',
    'toJSON',
  ],
  [
    ...CHAINS.flatMap(({ names, token, name }) => [...names, token, name, `${names[0]}/erc20:`]),
    ...[
      '0',
      '00',
      '-',
      '.5',
      'e3',
      ' ',
      '\n',
      '\0',
      '\ud800',
      '١',
      '0x',
      '10000',
      `${2n ** 256n}`,
      'permit2',
      'upfront',
    ],
    ...[ZERO, BURN, PAY_TO, 0, -1, 2, 0.5, 10000, 2 ** 53, 1e21, null, true, [], {}, ['10000'], wholeDomain],
  ],
)

function readOrRefuse(json) {
  try {
    return readChallenge(json)
  } catch (error) {
    expect(error).toMatchObject({
      code: 'invalid_challenge',
      message: expect.stringMatching(/^The seller's .{20,90}$/),
    })
  }
}

function checkReading(json) {
  const sent = JSON.stringify(json)
  const read = readOrRefuse(json)
  expect(read !== undefined).toBe([1, 2].includes(json?.x402Version) && Array.isArray(json.accepts))
  if (!read) return
  expect(read.texts.join('').length).toBeLessThan(sent.length)
  const terms = read.offers.map((one) =>
    isPayable(one) ? { chainId: one.network.chainId, micros: one.amountMicros, payTo: one.payTo } : undefined,
  )
  expect(terms).toEqual(json.accepts.map(termsOf))
  for (const one of read.offers.filter(isPayable)) {
    expect(Number.isInteger(one.validitySeconds) && one.validitySeconds >= 30 && one.validitySeconds <= 300).toBe(true)
    if (read.version === 1) continue
    const { accepted, extensions } = decodeHeader(writePayment(read, one, {}).value)
    expect(JSON.stringify([accepted, extensions])).toBe(JSON.stringify([json.accepts[one.index], json.extensions]))
  }
  expect(JSON.stringify(json)).toBe(sent)
}

fuzz('an offer is payable exactly when the rules say so, and is echoed untouched', 3000, challenges, checkReading)

const damaged = mutatedText(
  originals.map((json) => JSON.stringify(json)),
  ['"', '\\', '\\u0000', ',', '{', '}', '[', ']', 'null', '0', 'e999', '.0', '-', '"amount":"1",', '\uFEFF'],
)

fuzz('a damaged challenge is read by the same rules, or refused in our words', 1000, damaged, (sent) =>
  checkReading(parseJson(sent)),
)

test('a challenge reads the same from its header and from its body, however that is cut up', async () => {
  const same = fc.asyncProperty(challenges, fc.nat(500), async (json, cut) => {
    const bytes = Buffer.from(JSON.stringify(json))
    const body = () => Readable.from([bytes.subarray(0, cut), bytes.subarray(cut)])
    const fromBody = JSON.stringify(await decodeChallenge({}, body))
    const headers = { 'payment-required': bytes.toString('base64') }
    expect(JSON.stringify(await decodeChallenge(headers, () => Readable.from([])))).toBe(fromBody)
    // Any other may be put into the usual form.
    if (readOrRefuse(json)) expect(fromBody).toBe(JSON.stringify(json))
  })
  await fc.assert(same, { seed: 1, numRuns: 200 })
})

const resources = fc.record({
  start: fc.constantFrom('https://', 'HTTP://', 'wss://', 'mcp://', '//', ' https://', 'https://api.example.com@'),
  host: fc.mixedCase(
    fc.constantFrom('api.example.com', 'example.com', 'api.example.com.evil.test', 'xapi.example.com'),
  ),
  port: joined(fc.constantFrom('', '.'), fc.constantFrom('', ':443', ':8443')),
  rest: fc.constantFrom('', '/', '/a?b', '/@api.example.com', '#@api.example.com', '?//api.example.com'),
})

fuzz(
  'a resource is on the host that it names, whatever else it holds, and an mcp:// one on the host that answered',
  1000,
  resources,
  ({ start, host, port, rest }) => {
    const isOwn = start === 'mcp://' || (host.toLowerCase() === 'api.example.com' && !port.endsWith('8443'))
    expect(isOnHost(start + host + port + rest, new URL(SELLER_URL))).toBe(isOwn)
  },
)
