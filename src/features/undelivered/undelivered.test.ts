import { randomUUID } from 'node:crypto'
import { expect, test } from 'vitest'
import { BASE, BASE_SEPOLIA } from '@/chains/networks'
import { LEASE_SECONDS } from '@/core/limits'
import { DAY_MS, SECOND_MS } from '@/core/time'
import { lapse, settle } from '@/testing/books'
import { challenge, offer, PAY_TO } from '@/testing/challenges'
import { addAgent, OPERATOR } from '@/testing/factories'
import { addKnownPayee } from '../payees/router'
import { pay, useDashboard } from '../testing/dashboard'

const { server, addOwner } = useDashboard()
const [ONE, OTHER] = ['one.example.com', 'other.example.com']

async function addBuyer() {
  const { api, organizationId } = await addOwner()
  const agent = await addAgent(server, {
    organizationId,
    policy: { allowHosts: [ONE, OTHER], allowNetworks: [BASE, BASE_SEPOLIA] },
    payees: [ONE, OTHER].map((host) => ({ host, address: PAY_TO })),
  })
  await agent.change((tx) => addKnownPayee(tx, OPERATOR, { host: ONE, network: BASE, address: PAY_TO }))
  const report = (intentId: string, httpStatus: number) =>
    agent.api.reportReceipt.mutate({ intentId, outcome: 'answered', httpStatus })

  async function buy(host: string, cents: number, httpStatus?: number, { network = BASE_SEPOLIA, end = settle } = {}) {
    const url = `https://${host}/${randomUUID()}`
    const paymentRequired = challenge([offer({ network, amount: String(cents * 10_000) })], { url })
    const id = await pay(agent, { url, paymentRequired })
    if (httpStatus) await report(id, httpStatus)
    await end(agent, id)
    return id
  }
  return { api, agent, sellers: api.undelivered.sellers.query, payments: api.undelivered.payments.query, buy, report }
}

test('sums only what was charged and answered with an error, for each seller and kind of money', async () => {
  const { buy, report, sellers } = await addBuyer()
  await (await addBuyer()).buy(ONE, 99, 500)
  await buy(ONE, 1, 500)
  await buy(ONE, 50, 200)
  await buy(ONE, 2, 404)
  await buy(ONE, 50)
  await buy(ONE, 50, 500, { end: lapse })
  await buy(ONE, 50, 500, { end: async () => {} })
  await report(await buy(OTHER, 50, 503), 200)
  await buy(OTHER, 4, 503)
  await buy(ONE, 1, 500, { network: BASE })

  const all = await sellers()
  expect(all.items.map(({ host, money, usd, count }) => [host, money, usd, count])).toEqual([
    [ONE, 'real', '0.01', 1],
    [OTHER, 'test', '0.04', 1],
    [ONE, 'test', '0.03', 2],
  ])
  expect(all.totals).toEqual([
    { money: 'real', usd: '0.01', count: 1 },
    { money: 'test', usd: '0.07', count: 3 },
  ])
  const first = await sellers({ limit: 2 })
  const second = await sellers({ limit: 2, cursor: first.nextCursor })
  expect([[...first.items, ...second.items], second.totals, second.nextCursor]).toEqual([all.items, all.totals, null])
  expect((await sellers({ money: 'real' })).items).toEqual([all.items[0]])
})

test('lists a payment that settled with no answer, once its client has given up or gone silent', async () => {
  const { api, agent, buy, report, sellers, payments } = await addBuyer()
  const [givenUp, silent] = [await buy(ONE, 1), await buy(ONE, 2)]
  await buy(ONE, 50, undefined, { end: lapse })
  const listed = async () => {
    const { items } = await payments({ host: ONE })
    const marked = (await api.payments.list.query({})).items.filter(({ unanswered }) => unanswered)
    expect(marked.map(({ id }) => id)).toEqual(items.map(({ id }) => id))
    return [(await sellers()).totals[0]?.usd, items.map(({ id, httpStatus }) => [id, httpStatus])]
  }
  expect(await listed()).toEqual([undefined, []])
  await agent.api.reportReceipt.mutate({ intentId: givenUp, outcome: 'no_answer' })
  expect(await listed()).toEqual(['0.01', [[givenUp, null]]])
  server.clock.aheadMs += LEASE_SECONDS * SECOND_MS
  expect((await listed())[0]).toBe('0.03')
  await report(givenUp, 200)
  expect(await listed()).toEqual(['0.02', [[silent, null]]])
})

test("opens into a seller's payments with their evidence, by period and page", async () => {
  const { buy, sellers, payments } = await addBuyer()
  const old = await buy(ONE, 1, 500)
  await buy(ONE, 50, 200)
  await buy(OTHER, 50, 500)
  await buy(ONE, 50, 500, { network: BASE })
  server.clock.aheadMs += DAY_MS
  const from = (await server.services.ledger.now()).toISOString()
  const recent = [await buy(ONE, 2, 502), await buy(ONE, 4, 429)]
  const filter = { host: ONE, money: 'test' }

  const first = await payments({ ...filter, limit: 1 })
  const rest = await payments({ ...filter, cursor: first.nextCursor })
  const evidence = { transaction: `0x${'1'.repeat(64)}`, network: BASE_SEPOLIA }
  expect([...first.items, ...rest.items]).toMatchObject([
    { id: recent[1], amountUsd: '0.04', httpStatus: 429, ...evidence },
    { id: recent[0], amountUsd: '0.02', httpStatus: 502, ...evidence },
    { id: old, amountUsd: '0.01', httpStatus: 500, ...evidence },
  ])
  expect((await payments({ ...filter, from })).items).toHaveLength(2)
  expect((await payments({ ...filter, to: from })).items).toMatchObject([{ id: old }])
  expect((await sellers({ from })).items).toMatchObject([{ host: ONE, usd: '0.06', lastAt: from }])
  expect((await sellers({ to: from, money: 'test' })).totals).toMatchObject([{ usd: '0.51' }])
})
