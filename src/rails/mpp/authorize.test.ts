import { randomUUID } from 'node:crypto'
import { expect, test } from 'vitest'
import { TEMPO, TEMPO_MODERATO } from '@/chains/networks'
import { addMs } from '@/core/time'
import { askMandate } from '@/features/testing/dashboard'
import { loadPayments } from '@/ledger/budget'
import { decideMandate } from '@/ledger/mandates'
import { settle, spentToday, useTestServer } from '@/testing/books'
import { challenge, offer, PAY_TO, SELLER_URL } from '@/testing/challenges'
import { OPERATOR } from '@/testing/factories'
import { addMppAgent, mppChallenge, OUSD, PATH_USD } from '@/testing/mpp'
import { settlePayment } from '../chain/end-payment'
import { policySchema } from '../policy'
import { bookRevert } from './settle'

const server = useTestServer()
const onChain = (feeMicros: bigint) => ({
  transaction: `0x${randomUUID().replaceAll('-', '').repeat(2)}`,
  blockNumber: 1n,
  settledAt: server.clock.at,
  feeMicros,
})

test('fixes the whole transaction, and replays it with its first challenge', async () => {
  const agent = await addMppAgent(server)
  const first = await agent.pay({ id: 'first' }, { idempotencyKey: 'key' })
  expect(first).toMatchObject({
    protocol: 'mpp',
    amountUsd: '0.50',
    maxFeeUsd: '0.0216',
    network: TEMPO_MODERATO,
    offerIndex: 0,
    challenge: expect.stringContaining('id="first"'),
    transaction: {
      from: agent.walletAddress,
      token: PATH_USD,
      transfers: [{ to: PAY_TO, amount: '500000' }],
      validBefore: server.clock.at.getTime() / 1000 + 25,
    },
  })
  server.clock.aheadMs = 20_000
  const again = { idempotencyKey: 'key', maxAmountUsd: '0.50' }
  expect(await agent.pay({ id: 'second' }, again)).toEqual({ ...first, replayed: true })
  expect(await agent.pay({ amount: '1' }, again)).toEqual({ ...first, replayed: true, offerIndex: null })
  expect(await spentToday(agent)).toBe('0.5216')
})

test('judges the price, reserves the maximum fee with it, and books the real fee', async () => {
  const agent = await addMppAgent(server, { policy: { maxUsdPerTx: '0.50', dailyCapUsd: '1.03' } })
  const { intentId } = await agent.pay({}, { maxAmountUsd: '0.50' })
  expect(await agent.pay()).toMatchObject({ reasons: ['daily_cap_exceeded'], amountUsd: '0.5216' })
  expect(await agent.pay({ feePayer: true })).toMatchObject({ decision: 'allow', maxFeeUsd: '0.00' })
  await agent.change(async ({ books }) =>
    settlePayment(books, (await loadPayments(books, [intentId]))[0], onChain(1000n)),
  )
  expect(await agent.api.getPayment.query({ intentId })).toMatchObject({ amountUsd: '0.501', feeUsd: '0.001' })
  expect(await spentToday(agent)).toBe('1.001')
})

test('holds by the price, and asks a person or a mandate for the fee too', async () => {
  const agent = await addMppAgent(server, { policy: { stepUpUsd: '0.50' } })
  expect(await agent.pay({ amount: '499999' })).toMatchObject({ decision: 'allow' })
  const id = await askMandate(agent, { methods: ['mpp.tempo'], maxUsd: '1.03' })
  await agent.change((tx) => decideMandate(tx, { id, decision: 'approve' }, OPERATOR))
  expect(await agent.pay()).toMatchObject({ decision: 'allow', mandateId: id })
  expect(await agent.pay()).toMatchObject({ decision: 'step_up', amountUsd: '0.5216' })
})

test('the fee of a revert is spend, but no payment and no delivery', async () => {
  const agent = await addMppAgent(server, { policy: { velocity: { maxPayments: 5 } } })
  const undelivered = [await agent.pay(), await agent.pay(), await agent.pay()]
  server.clock.aheadMs = 1000
  const reverted = await agent.pay()
  await agent.change(async (tx) =>
    bookRevert(tx, (await loadPayments(tx.books, [reverted.intentId]))[0], onChain(700n)),
  )
  for (const { intentId } of undelivered) {
    await agent.api.reportReceipt.mutate({ intentId, outcome: 'answered', httpStatus: 500 })
    await settle(agent, intentId)
  }
  expect(await agent.pay()).toMatchObject({ decision: 'step_up', reasons: ['seller_not_delivering'] })
  const { payments } = await agent.api.listPayments.query()
  expect(payments.filter(({ feeOfIntentId }) => feeOfIntentId)).toMatchObject([{ amountUsd: '0.0007' }])
})

test.each([
  [['x402.exact'], 'x402', 0, '0.60'],
  [['mpp.tempo'], 'mpp', 1, '0.5216'],
  [['x402.exact', 'mpp.tempo'], 'mpp', 1, '0.5216'],
])('pays a seller of both protocols once, for an agent with %j', async (methods, protocol, offerIndex, spent) => {
  const agent = await addMppAgent(server, { policy: { methods } })
  const request = { paymentRequired: challenge([offer({ amount: '600000' })]), idempotencyKey: 'key' }
  const answers = await Promise.all([agent.pay({}, request), agent.pay({}, request)])
  const { intentId } = answers[0]
  expect(answers).toMatchObject(Array(2).fill({ protocol, offerIndex, intentId }))
  // Nor does the seller get a second payment by dropping the protocol that was paid.
  const dropped = protocol === 'mpp' ? { wwwAuthenticate: undefined } : { paymentRequired: undefined }
  expect(await agent.pay({}, { ...request, ...dropped })).toMatchObject({ protocol, intentId, offerIndex: null })
  expect(await spentToday(agent)).toBe(spent)
})

test("a denial is about a method that the agent has, and one protocol's garbage spoils nothing", async () => {
  const agent = await addMppAgent(server)
  expect(await agent.pay({ amount: '2000000' }, { paymentRequired: challenge() })).toMatchObject({
    reasons: ['amount_exceeds_per_transaction'],
  })
  expect(await agent.pay({}, { paymentRequired: 'garbage' })).toMatchObject({ protocol: 'mpp', offerIndex: 0 })
  await expect(agent.authorize({ paymentRequired: undefined })).rejects.toThrow(/challenge/)
})

test("keeps to the policy's network and stablecoins", async () => {
  const agent = await addMppAgent(server, { policy: { tempo: { assets: [' ousd'] } } })
  expect(await agent.pay({ currency: OUSD, chainId: 4217 })).toMatchObject({ reasons: ['network_not_allowed'] })
  expect(await agent.pay()).toMatchObject({ reasons: ['asset_not_allowed'], message: expect.stringMatching(/Tempo/) })
  expect(await agent.pay({ currency: OUSD })).toMatchObject({ decision: 'allow' })
  expect(await agent.api.getBudget.query()).toMatchObject({
    money: 'test',
    tempo: { network: TEMPO_MODERATO, assets: ['OUSD'] },
  })
  const real = await addMppAgent(server, { policy: { tempo: { network: TEMPO } } })
  expect(await real.api.getBudget.query()).toMatchObject({ money: 'real' })
  expect(() => policySchema.parse({ ...agent.policy, tempo: { assets: ['USDC.e'] } })).toThrow('Moderato has no USDC.e')
  expect(() => policySchema.parse({ ...agent.policy, allowNetworks: [TEMPO] })).toThrow('goes in tempo.network')
})

test('prefers the stablecoin that the wallet has', async () => {
  const agent = await addMppAgent(server)
  await server.services.db.wallet.updateMany({
    where: { address: agent.walletAddress, network: TEMPO_MODERATO },
    data: {
      balanceMicros: 1_100_000n,
      assetBalances: { [OUSD]: '500000', [PATH_USD]: '600000' },
      balanceAt: server.clock.at,
    },
  })
  const request = { url: SELLER_URL, wwwAuthenticate: `${mppChallenge({ currency: OUSD })}, ${mppChallenge()}` }
  expect(await agent.api.diagnose.mutate(request)).toMatchObject({
    amountUsd: '0.50',
    offers: [{ chosen: false }, { chosen: true, protocol: 'mpp', maxFeeUsd: '0.0216', splits: [] }],
  })
  expect(await agent.pay({}, request)).toMatchObject({ offerIndex: 1, transaction: { token: PATH_USD } })
})

test("ends a transaction with its challenge, by the ledger's clock", async () => {
  const agent = await addMppAgent(server)
  const expiresAt = addMs(server.clock.at, 10_000)
  expect(await agent.pay({ expiresAt })).toMatchObject({ transaction: { validBefore: expiresAt.getTime() / 1000 } })
  server.clock.aheadMs = 6000
  expect(await agent.pay({ expiresAt })).toMatchObject({
    reasons: ['no_payable_offer'],
    offers: [{ reasons: ['challenge_expired'] }],
  })
})

test('passes MPP over for a wallet at CDP, and says why', async () => {
  const agent = await addMppAgent(server)
  await agent.change(({ db }) => db.agent.update({ where: { id: agent.id }, data: { walletMode: 'cdp' } }))
  expect(await agent.pay()).toMatchObject({
    message: 'A wallet at Coinbase CDP cannot sign for MPP.',
    offers: [{ reasons: ['wallet_cannot_sign'] }],
  })
})
