import { expect, it } from 'vitest'
import { BASE_SEPOLIA } from '@/chains/networks'
import { DAY_MS, MINUTE_MS } from '@/core/time'
import { recordTransfers } from '@/ledger/out-of-policy'
import { policySchema } from '@/rails/policy'
import { answerApproval, lapse } from '@/testing/books'
import { PAY_TO } from '@/testing/challenges'
import { addAgent } from '@/testing/factories'
import { limit } from '@/testing/rules'
import { costing, pay, useDashboard } from '../testing/dashboard'
import { replay } from './replay'

const dashboard = useDashboard()
const { server } = dashboard

async function setScene(policy = {}) {
  const { api, organizationId } = await dashboard.addOwner()
  const agent = await addAgent(server, { organizationId, policy, freezeOnOutOfPolicy: false })
  /** One after another, a second apart. */
  async function payAll(cents: number[], payer = agent) {
    const ids = []
    for (const amount of cents) {
      ids.push(await pay(payer, costing(amount)))
      server.clock.aheadMs += 1000
    }
    return ids
  }
  const tryRule = async (rule: object) => (await api.rules.backtest.query({ scope: 'org', rule })).test
  const tryPolicy = async (changes: object) =>
    (await api.agents.backtestPolicy.query({ id: agent.id, policy: { ...agent.policy, ...changes } })).test
  return { api, organizationId, agent, payAll, tryRule, tryPolicy }
}

it('tells what a rule would have denied, held or warned of, by count, amount and agent', async () => {
  const { api, organizationId, agent, payAll, tryRule } = await setScene()
  const other = await addAgent(server, { organizationId })
  await payAll([10, 50])
  const [paymentId] = await payAll([70], other)
  const large = { name: 'large', when: { minUsd: '0.5' }, mode: 'observe' } as const
  const sum = { count: 2, usd: '1.20' }
  const found = await api.rules.backtest.query({ scope: 'org', rule: { ...large, then: { action: 'deny' } } })
  expect(found).toMatchObject({
    real: { replayed: { count: 0 } },
    test: {
      replayed: { count: 3, usd: '1.30' },
      denied: sum,
      agents: [{ agentId: other.id, denied: { usd: '0.70' } }, { agentId: agent.id }],
      examples: [{ paymentId, reasons: ['rule_denied'] }, { amountUsd: '0.50' }],
    },
  })
  expect(await tryRule({ ...large, then: { action: 'require_approval' } })).toMatchObject({ held: sum })
  expect(await tryRule({ ...large, then: { action: 'warn' } })).toMatchObject({ warned: sum, denied: { count: 0 } })
  const own = await api.rules.backtest.query({ scope: 'agent', scopeId: other.id, rule: limit({ maxUsd: '1' }) })
  expect(own.test).toMatchObject({ replayed: { count: 1 }, denied: { count: 0 } })
})

it('denies what the same limit denies live, where a stopped payment counts for nothing', async () => {
  const cents = [60, 50, 30, 20, 10, 1]
  const rule = limit({ maxUsd: '1' })
  const [past, live] = [await setScene(), await setScene()]
  await past.payAll(cents)
  await live.api.rules.create.mutate({ scope: 'org', rule })
  const denied = []
  for (const amount of cents) if ((await live.agent.authorize(costing(amount))).decision === 'deny') denied.push(amount)
  expect(denied).toEqual([50, 20, 1])
  expect((await past.tryRule(rule)).examples.map(({ amountUsd }) => amountUsd * 100).reverse()).toEqual(denied)
})

it('counts a payment until it lapsed, and a transfer that went round us', async () => {
  const { agent, payAll, tryRule } = await setScene()
  const [lost] = await payAll([90, 20])
  await lapse(agent, lost)
  server.clock.aheadMs += 1000
  await payAll([80])
  const transfer = { payTo: PAY_TO, amountMicros: 150_000n, transaction: '0x1', logIndex: 0, blockNumber: 1n }
  await agent.change((tx) =>
    recordTransfers(tx, { network: BASE_SEPOLIA, address: agent.walletAddress }, [{ ...transfer, blockTime: tx.now }]),
  )
  server.clock.aheadMs += 1000
  await payAll([7])
  expect((await tryRule(limit({ maxUsd: '1' }))).denied).toEqual({ count: 2, usd: '0.27' })
})

it('starts from what the window held 30 days ago, and resets with each window', async () => {
  const { payAll, tryRule } = await setScene()
  for (const day of [0, 2, 7]) {
    server.clock.aheadMs = day * DAY_MS
    await payAll([90 - day])
  }
  server.clock.aheadMs = 31 * DAY_MS
  expect(await tryRule(limit({ maxUsd: '1', window: 'week' }))).toMatchObject({
    replayed: { count: 2 },
    denied: { count: 1, usd: '0.88' },
  })
})

it('takes a payee for new as long as every payment to it would have been denied', async () => {
  const { payAll, tryRule } = await setScene()
  await payAll([60, 70, 10, 80])
  const rule = { name: 'new', when: { firstPaymentToPayee: true, minUsd: '0.5' }, then: { action: 'deny' } }
  expect((await tryRule(rule)).denied).toEqual({ count: 2, usd: '1.30' })
})

it("replays an agent's payments under another policy", async () => {
  const { payAll, tryPolicy } = await setScene()
  await payAll([10, 20, 30])
  server.clock.aheadMs += 2 * MINUTE_MS
  await payAll([40])
  expect((await tryPolicy({})).examples).toEqual([])
  expect((await tryPolicy({ dailyCapUsd: '0.6' })).denied).toEqual({ count: 1, usd: '0.40' })
  expect((await tryPolicy({ velocity: { maxPayments: 2 } })).denied).toEqual({ count: 1, usd: '0.30' })
  expect((await tryPolicy({ allowHosts: [] })).denied.count).toBe(4)
  expect(await tryPolicy({ stepUpUsd: '0.3', dailyCapUsd: '0.7' })).toMatchObject({
    held: { count: 2 },
    denied: { count: 0 },
  })
})

it('counts a held payment that a person did approve', async () => {
  const { agent, payAll, tryPolicy } = await setScene({ stepUpUsd: '0.5' })
  const request = { ...costing(50), idempotencyKey: 'large' }
  await answerApproval(agent, (await agent.authorize(request)).approvalId, 'approve')
  await pay(agent, request)
  server.clock.aheadMs += 1000
  await payAll([20])
  expect(await tryPolicy({ dailyCapUsd: '0.6' })).toMatchObject({ held: { usd: '0.50' }, denied: { usd: '0.20' } })
})

it('reads a long history in slices, and stops between them once its caller has gone', async () => {
  const { organizationId, agent, tryRule } = await setScene({ dailyCapUsd: '100' })
  for (let round = 0; round < 11; round++) await Promise.all(Array.from({ length: 50 }, () => pay(agent)))
  expect(await tryRule(limit({ maxPayments: 520 }))).toMatchObject({ replayed: { count: 550 }, denied: { count: 30 } })

  const caller = new AbortController()
  let judged = 0
  const policyFor = () => {
    judged++
    caller.abort()
    return policySchema.parse(agent.policy)
  }
  const trial = { holder: { scope: 'agent', scopeId: agent.id } as const, policyFor }
  await expect(replay({ services: server.services, organizationId }, trial, caller.signal)).rejects.toThrow(/aborted/)
  expect(judged).toBe(500)
})
