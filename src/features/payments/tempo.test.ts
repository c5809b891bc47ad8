import { expect, test } from 'vitest'
import { TEMPO, TEMPO_MODERATO } from '@/chains/networks'
import { formatUsd } from '@/core/money'
import { loadPayments } from '@/ledger/budget'
import { settlePayment } from '@/rails/chain/end-payment'
import { bookRevert } from '@/rails/mpp/settle'
import { lapse } from '@/testing/books'
import { OTHER_PAY_TO, PAY_TO } from '@/testing/challenges'
import { addMppAgent, OUSD, PATH_USD } from '@/testing/mpp'
import { limit } from '@/testing/rules'
import { commandsFor } from '../config/testing/files'
import { useDashboard } from '../testing/dashboard'
import { maxFeeWith } from '../testing/max-fee'

const { server, addOwner } = useDashboard()
const SPLITS = [{ recipient: OTHER_PAY_TO, amount: '100000' }]

async function setScene(policy = {}) {
  const { api, organizationId } = await addOwner()
  const agent = await addMppAgent(server, { organizationId, policy })
  const land = (id: string, outcome: 'settled' | 'reverted') =>
    agent.change(async (tx) => {
      const [payment] = await loadPayments(tx.books, [id])
      const landed = { transaction: `0x${'1'.repeat(64)}`, blockNumber: 1n, settledAt: tx.now, feeMicros: 1000n }
      await (outcome === 'settled' ? settlePayment(tx.books, payment, landed) : bookRevert(tx, payment, landed))
    })
  return { api, organizationId, agent, land }
}

test('a held split shows every recipient, its share and whether it is new, and so does its payment', async () => {
  const { api, agent, land } = await setScene()
  const request = { idempotencyKey: 'the-same-key' }
  const { approvalId: id } = await agent.pay({ splits: SPLITS }, request)
  const recipients = [
    { payTo: PAY_TO, amountUsd: '0.40', isNew: false },
    { payTo: OTHER_PAY_TO, amountUsd: '0.10', isNew: true },
  ]
  expect(await api.approvals.get.query({ id })).toMatchObject({
    amountUsd: formatUsd(500_000n + maxFeeWith(1)),
    tempo: { token: 'pathUSD', priceUsd: '0.50', fee: { kind: 'maximum', usd: formatUsd(maxFeeWith(1)) }, recipients },
  })

  await api.approvals.decide.mutate({ id, decision: 'approve' })
  const { intentId } = await agent.pay({ splits: SPLITS }, request)
  await land(intentId, 'settled')
  const paid = recipients.map((recipient) => ({ ...recipient, isNew: false }))
  expect((await api.payments.list.query({ method: 'mpp.tempo' })).items).toMatchObject([
    { amountUsd: '0.501', tempo: { priceUsd: '0.50', fee: { kind: 'real', usd: '0.001' }, recipients: paid } },
  ])
})

test('a fee is at most its maximum while open, or is paid by the seller, also in a denial', async () => {
  const { api, agent } = await setScene()
  const feeOf = async ({ intentId }) => (await api.payments.get.query({ id: intentId })).tempo.fee
  expect(await feeOf(await agent.pay())).toEqual({ kind: 'maximum', usd: formatUsd(maxFeeWith()) })
  expect(await feeOf(await agent.pay({ feePayer: true }))).toEqual({ kind: 'sponsored', usd: '0.00' })
  await agent.pay({ amount: '2000000', currency: OUSD })
  expect((await api.payments.denials.list.query({})).items).toMatchObject([
    { totalUsd: null, tempo: { token: 'OUSD', priceUsd: '2.00', fee: { kind: 'maximum' } } },
  ])
})

test("a revert's fee and its payment lead to each other, and the fee is no purchase", async () => {
  const { api, agent, land } = await setScene()
  const { intentId } = await agent.pay()
  await agent.api.reportReceipt.mutate({ intentId, outcome: 'answered', httpStatus: 402 })
  await land(intentId, 'reverted')
  const { revertedFees, tempo } = await api.payments.get.query({ id: intentId })
  expect([revertedFees, tempo.fee]).toEqual([[{ id: expect.any(String), amountUsd: '0.001' }], null])
  expect(await api.payments.get.query({ id: revertedFees[0].id })).toMatchObject({
    feeOfId: intentId,
    decision: null,
    tempo: { priceUsd: '0.00', fee: { kind: 'real', usd: '0.001' }, recipients: [] },
  })
  expect((await api.undelivered.sellers.query({})).items).toEqual([])
  expect(await api.exposure.get.query({})).toMatchObject([{ parts: [{ usd: '0.50', count: 1 }] }])
})

test("a backtest counts the real fee, and a revert's fee as money but as no payment", async () => {
  const { api, agent, land } = await setScene()
  for (const outcome of ['settled', 'reverted', 'settled'] as const) {
    const { intentId } = await agent.pay()
    await land(intentId, outcome)
    if (outcome === 'reverted') await lapse(agent, intentId)
    server.clock.aheadMs += 1000
  }
  const deniedBy = async (bound) =>
    (await api.rules.backtest.query({ scope: 'org', rule: limit(bound) })).test.denied.count
  // 0.501 and 0.001 were spent when the last one asked for 0.50 and its maximum fee.
  const needed = 1_002_000n + maxFeeWith()
  expect([await deniedBy({ maxUsd: formatUsd(needed) }), await deniedBy({ maxUsd: formatUsd(needed - 1n) })]).toEqual([
    0, 1,
  ])
  expect(await deniedBy({ maxPayments: 2 })).toBe(0)
})

test("an MPP-only agent's wallet and figures are those of its Tempo network, whatever allowNetworks says", async () => {
  const { api, organizationId, agent } = await setScene({ tempo: { network: TEMPO } })
  const data = { balanceMicros: 3_500_000, assetBalances: { [OUSD]: '3000000', [PATH_USD]: '500000' } }
  await server.services.db.wallet.updateMany({ where: { organizationId, network: TEMPO }, data })
  const tokens = [
    { symbol: 'OUSD', balanceUsd: '3.00' },
    { symbol: 'pathUSD', balanceUsd: '0.50' },
  ]
  expect(await api.agents.get.query({ id: agent.id })).toMatchObject({
    today: { money: 'real' },
    wallets: [{ network: TEMPO, balanceUsd: '3.50', tokens }],
  })
  expect(await api.savings.report.query({})).toMatchObject({ money: 'real' })
  expect(await api.overview.get.query({})).toMatchObject({
    today: { real: { capUsd: '5.00' }, test: null },
    chains: [{ network: TEMPO, state: 'never_run' }],
  })
})

test('a config file carries the settings and payees of Tempo, and marks a further stablecoin', async () => {
  const tempo = { network: TEMPO_MODERATO, assets: ['pathUSD'] }
  const [from, to] = [await setScene({ tempo }), await addOwner()]
  const [source, copy] = [from, to].map(({ organizationId }) => commandsFor(server, organizationId))
  const { agents, payees } = JSON.parse(await source.exported('json'))
  await copy.apply({ agents, payees })
  expect(JSON.parse(await copy.exported('json'))).toMatchObject({
    agents: [{ policy: { tempo } }],
    payees: expect.arrayContaining([expect.objectContaining({ network: TEMPO_MODERATO, address: PAY_TO })]),
  })
  agents[0].policy.tempo.assets.push('ousd')
  expect((await copy.plan({ agents })).changes).toMatchObject([
    { path: expect.stringMatching(/policy\.tempo$/), to: { assets: ['pathUSD', 'OUSD'] }, loosens: true },
  ])
})
