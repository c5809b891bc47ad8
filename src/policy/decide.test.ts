import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { BASE, BASE_SEPOLIA, NETWORKS } from '@/chains/networks'
import { checkRail, policySchema, toPolicyView } from '@/rails/policy'
import { decide } from './decide'

const NOW = new Date('2026-03-04T12:00:00Z')
const HOST = 'api.example.com'
const POLICY = { allowHosts: [HOST], maxUsdPerTx: '1', dailyCapUsd: '5' }
const priced = (micros: bigint) => ({ reserveMicros: micros, judgeMicros: micros })

function judge({ spend = {}, policy = {}, settings = {}, usage = {}, state = {} }: Record<string, object> = {}) {
  const decision = decide(
    {
      agentId: 'agent',
      method: 'x402.exact',
      money: 'real',
      ...priced(10_000n),
      isNewPayment: true,
      defects: [],
      host: HOST,
      network: BASE,
      asset: NETWORKS[BASE].usdc.address.toLowerCase(),
      payees: ['0xa'],
      resources: [{ host: HOST, path: '/v1/data' }],
      ...spend,
    },
    {
      policy: policySchema.parse({ ...POLICY, ...policy }),
      checkRail,
      frozen: false,
      blockedPayees: new Set(),
      rules: [],
      ...settings,
    },
    { usage: { todayMicros: 0n, recentMicros: 0n, recentPayments: 0, ...usage }, knownPayees: ['0xa'], ...state },
    NOW,
  )
  if (decision.outcome === 'deny') return decision.denials.map(({ code }) => code)
  return decision.outcome === 'hold' ? { holds: decision.holds } : 'allow'
}

describe('denies', () => {
  test.each([
    ['frozen', { settings: { frozen: true } }],
    ['method_not_allowed', { policy: { methods: ['stripe.card'] } }],
    ['host_not_allowed', { policy: { allowHosts: [] } }],
    ['network_not_allowed', { policy: { allowNetworks: [BASE_SEPOLIA] } }],
    ['asset_not_allowed', { spend: { asset: NETWORKS[BASE_SEPOLIA].usdc.address.toLowerCase() } }],
    ['invalid_amount', { spend: priced(0n) }],
    ['invalid_amount', { spend: priced(-1n) }],
    ['no_payable_offer', { spend: { defects: ['no_payable_offer'] } }],
    ['pay_to_denied', { settings: { blockedPayees: new Set(['0xa']) } }],
    [
      'resource_host_mismatch',
      {
        spend: {
          resources: [
            { host: HOST, path: '/' },
            { host: 'evil.com', path: '/' },
          ],
        },
      },
    ],
    ['challenge_host_not_allowed', { policy: { challenge: { hosts: ['other.example.com'] } } }],
    ['challenge_path_not_allowed', { policy: { challenge: { pathPrefixes: ['/v1/dat'] } } }],
    ['challenge_amount_exceeded', { policy: { challenge: { maxUsd: '0.009999' } } }],
    ['max_amount_exceeded', { spend: { ceilingMicros: 9999n } }],
    ['amount_exceeds_per_transaction', { spend: priced(1_000_001n) }],
    ['amount_exceeds_per_transaction', { spend: { judgeMicros: 1_000_001n } }],
    ['daily_cap_exceeded', { usage: { todayMicros: 4_990_001n } }],
    ['velocity_tx_exceeded', { policy: { velocity: { maxPayments: 3 } }, usage: { recentPayments: 3 } }],
    ['velocity_usd_exceeded', { policy: { velocity: { maxUsd: '0.02' } }, usage: { recentMicros: 10_001n } }],
  ])('with %s', (code, facts) => {
    expect(judge(facts)).toEqual([code])
  })

  test('with every reason that applies, and never holds what it denies', () => {
    const spend = { ...priced(6_000_000n), instructionLike: true }
    expect(judge({ spend, policy: { allowHosts: [], stepUpUsd: '1' }, state: { balanceMicros: 5n } })).toEqual([
      'host_not_allowed',
      'amount_exceeds_per_transaction',
      'daily_cap_exceeded',
      'insufficient_funds',
    ])
  })
})

test('allows a payment that meets every bound exactly', () => {
  const challenge = { hosts: ['*.example.com'], pathPrefixes: ['v1/'], maxUsd: '1' }
  const policy = { challenge, velocity: { maxPayments: 3, maxUsd: '2' }, stepUpUsd: '1.000001' }
  const usage = { todayMicros: 4_000_000n, recentMicros: 1_000_000n, recentPayments: 2 }
  expect(judge({ spend: { ...priced(1_000_000n), ceilingMicros: 1_000_000n }, policy, usage })).toBe('allow')
})

test('denies nothing for a balance alone', () => {
  expect(judge({ state: { balanceMicros: 0n } })).toBe('allow')
})

test('skips the checks of facts that a rail lacks', () => {
  const spend = { method: 'stripe.card', host: undefined, network: undefined, asset: undefined, resources: undefined }
  expect(judge({ spend, policy: { methods: ['stripe.card'], allowHosts: [] }, state: { knownPayees: [] } })).toBe(
    'allow',
  )
})

test('keeps every hold, the weightiest first', () => {
  expect(
    judge({ spend: { instructionLike: true }, policy: { stepUpUsd: '0.01' }, state: { knownPayees: [] } }),
  ).toEqual({
    holds: ['instruction_like_description', 'new_pay_to', 'threshold'],
  })
})

describe('an approval', () => {
  const grant = {
    holds: ['threshold'],
    ruleIds: [],
    money: 'real',
    host: HOST,
    network: BASE,
    payTo: '0xa',
    amountMicros: 10_000n,
    expiresAt: new Date(+NOW + 1),
  }
  const policy = { stepUpUsd: '0.001' }

  test('lifts its holds up to its amount', () => {
    expect(judge({ policy, state: { grant } })).toBe('allow')
    expect(judge({ policy, spend: priced(9000n), state: { grant } })).toBe('allow')
  })

  test.each([
    { amountMicros: 9999n },
    { payTo: '0xb' },
    { network: BASE_SEPOLIA },
    { money: 'test' },
    { host: 'a.com' },
    { holds: ['new_pay_to'] },
    { expiresAt: NOW },
  ])('lifts nothing on other terms (%#)', (terms) => {
    expect(judge({ policy, state: { grant: { ...grant, ...terms } } })).toEqual({ holds: ['threshold'] })
  })

  test('lifts no cap', () => {
    expect(judge({ policy, usage: { todayMicros: 5_000_000n }, state: { grant } })).toEqual(['daily_cap_exceeded'])
  })
})

test('allows a payment exactly when it fits both caps', () => {
  const micros = fc.bigInt(1n, 6_000_000n)
  const fits = fc.property(micros, micros, (amount, todayMicros) => {
    const allowed = judge({ spend: priced(amount), usage: { todayMicros } }) === 'allow'
    expect(allowed).toBe(amount <= 1_000_000n && amount + todayMicros <= 5_000_000n)
  })
  fc.assert(fits, { seed: 1, numRuns: 500 })
})

describe('a policy', () => {
  test('reads back from its view', () => {
    const policy = policySchema.parse({
      ...POLICY,
      stepUpUsd: 0.5,
      velocity: { maxUsd: '$2' },
      challenge: { pathPrefixes: ['v1'] },
    })
    expect(policySchema.parse(JSON.parse(JSON.stringify(toPolicyView(policy))))).toEqual(policy)
    expect(policy).toMatchObject({ allowNetworks: [BASE], methods: ['x402.exact'], velocity: { windowSeconds: 60 } })
  })

  test.each([
    { allowNetworks: [] },
    { allowNetworks: [BASE, BASE] },
    { allowNetworks: ['eip155:1'] },
    { dailyCap: '1' },
    { velocity: {} },
    { maxUsdPerTx: undefined },
  ])('refuses %j', (fields) => {
    expect(policySchema.safeParse({ ...POLICY, ...fields }).success).toBe(false)
  })
})
