import { expect, onTestFinished, test } from 'vitest'
import { BASE_SEPOLIA } from '@/chains/networks'
import { useCards } from '@/rails/card/testing/cards'
import { listen } from '@/sandbox/listen'
import { createFrontDoor } from '@/server/front-door'
import { holdLock } from '@/testing/books'
import { challenge, offer } from '@/testing/challenges'
import { addAgent, agentClient } from '@/testing/factories'
import { addMppAgent } from '@/testing/mpp'

const TOKEN = 'a-token-for-prometheus'
const { server, addCardholder, passTime } = useCards({ BUDGETBRAKE_METRICS_TOKEN: TOKEN })

async function ask(authorization = `Bearer ${TOKEN}`, services = server.services) {
  const noPage = () => Promise.reject(new Error('Not a page'))
  const { url, stop } = await listen(createFrontDoor(services, noPage, () => 0))
  onTestFinished(stop)
  return fetch(`${url}/metrics`, { headers: { authorization } })
}

async function scrape() {
  const samples = (await (await ask()).text()).matchAll(/^budgetbrake_(\S+) (\S+)$/gm)
  return Object.fromEntries([...samples].map(([, name, value]) => [name, Number(value)]))
}

function risenSince(before: Record<string, number>, after: Record<string, number>) {
  const risen = Object.entries(after).filter(([name, value]) => /_total|_count/.test(name) && value > before[name])
  return Object.fromEntries(risen.map(([name, value]) => [name, value - before[name]]))
}

test('they need the token, and without one set there are none', async () => {
  const unset = { ...server.services, settings: { ...server.services.settings, metricsToken: undefined } }
  const answers = [await ask(), await ask(''), await ask(`Bearer ${TOKEN}x`), await ask('Bearer undefined', unset)]
  expect(answers.map(({ status }) => status)).toEqual([200, 401, 401, 404])
})

test("the indexer's lag grows while no indexer runs", async () => {
  const lag = `indexer_lag_seconds{network="${BASE_SEPOLIA}"}`
  expect(await scrape()).not.toHaveProperty([lag])
  await (await addAgent(server)).authorize()
  passTime(1_000_000)
  expect(await scrape()).toMatchObject({ [lag]: 1000, overdue_payments: 1, database_up: 1 })
  const { db, ledger } = server.services
  await db.chainStatus.create({ data: { network: BASE_SEPOLIA, caughtUpAt: await ledger.now() } })
  passTime(7000)
  expect((await scrape())[lag]).toBe(7)
})

test('decisions are counted by rail and outcome, with missed deadlines, and no tenant is named', async () => {
  const before = await scrape()
  const { agent, swipe } = await addCardholder({ policy: { stepUpUsd: '20' } })
  for (let count = 0; count < 2; count++) await agent.authorize({ idempotencyKey: 'same' })
  await agent.authorize({ url: 'https://other.example.org/' })
  await expect(agentClient(server.url, 'bb_agent_wrong').whoami.query()).rejects.toThrow()
  await swipe(100)
  await swipe(2500)
  const release = await holdLock(server, agent)
  await swipe(100).finally(release)

  const after = await scrape()
  expect(risenSince(before, after)).toEqual({
    'decisions_total{rail="x402",outcome="allow"}': 1,
    'decisions_total{rail="x402",outcome="replay"}': 1,
    'decisions_total{rail="x402",outcome="deny"}': 1,
    'decisions_total{rail="card",outcome="allow"}': 1,
    'decisions_total{rail="card",outcome="step_up"}': 1,
    'decisions_total{rail="card",outcome="deny"}': 1,
    'decision_duration_seconds_count{rail="x402"}': 3,
    'decision_duration_seconds_count{rail="card"}': 3,
    'agent_errors_total{code="unauthorized"}': 1,
    card_deadline_misses_total: 1,
  })
  expect(after.pending_approvals).toBe(1)
  expect(Object.keys(after)).toEqual(Object.keys(before))
})

test("a seller of both protocols is counted under the one that the agent's decision is about", async () => {
  const agent = await addMppAgent(server, { policy: { maxUsdPerTx: '2', stepUpUsd: '1' } })
  const both = { paymentRequired: challenge([offer()]) }
  const before = await scrape()
  for (let count = 0; count < 2; count++) await agent.pay({}, { ...both, idempotencyKey: 'same' })
  await agent.pay({}, { ...both, idempotencyKey: 'same', requestHash: 'another' })
  await agent.pay({ amount: '1000000' }, both)
  await agent.pay({ amount: '3000000' }, both)
  await expect(agent.pay({}, { wwwAuthenticate: 'Basic' })).rejects.toThrow('no Payment scheme')
  expect(risenSince(before, await scrape())).toEqual({
    'decisions_total{rail="mpp",outcome="allow"}': 1,
    'decisions_total{rail="mpp",outcome="replay"}': 1,
    'decisions_total{rail="mpp",outcome="step_up"}': 1,
    'decisions_total{rail="mpp",outcome="deny"}': 2,
    'decisions_total{rail="mpp",outcome="error"}': 1,
    'decision_duration_seconds_count{rail="mpp"}': 6,
    'agent_errors_total{code="other"}': 1,
  })
})
