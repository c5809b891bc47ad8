import { expect, it } from 'vitest'
import { addMs, MINUTE_MS } from '@/core/time'
import { lapse, settle } from '@/testing/books'
import { challenge, offer } from '@/testing/challenges'
import { addAgent } from '@/testing/factories'
import type { Page } from '../procedures/page'
import { outcomeOf, pay, useDashboard } from '../testing/dashboard'

const dashboard = useDashboard()
const { server } = dashboard
const tooDear = { paymentRequired: challenge([offer({ amount: '2000000' })]) }
const minute = (count: number) => addMs(server.clock.at!, count * MINUTE_MS).toISOString()

/** Three payments and three denials in each of minutes 1, 2 and 3, which share their millisecond. */
async function setUp() {
  const { api, organizationId } = await dashboard.addOwner()
  const agent = await addAgent(server, { organizationId })
  const ids = []
  for (let index = 0; index < 9; index++) {
    server.clock.aheadMs = (1 + Math.floor(index / 3)) * MINUTE_MS
    ids.push(await pay(agent))
    await agent.authorize(tooDear)
  }
  return { api, agent, ids }
}

async function walk<Item>(query: (input: { limit: number; cursor: string | null }) => Promise<Page<Item>>) {
  const items = []
  let cursor: string | null = null
  do {
    const page: Page<Item> = await query({ limit: 2, cursor })
    items.push(...page.items)
    cursor = page.nextCursor
  } while (cursor)
  return items
}

it('pages through each row once, newest first, also where rows share a time', async () => {
  const { api, ids } = await setUp()
  expect((await walk(api.payments.list.query)).map(({ id }) => id)).toEqual(ids.toReversed())
  const denials = await walk(api.payments.denials.list.query)
  expect(denials).toHaveLength(9)
  expect(denials).toEqual((await api.payments.denials.list.query()).items)
  expect(await walk(api.audit.list.query)).toEqual((await api.audit.list.query()).items)
})

it('pages through open, settled and lapsed payments in one order under a filter', async () => {
  const { api, agent, ids } = await setUp()
  for (const index of [0, 4, 5, 8]) await settle(agent, ids[index]!)
  for (const index of [1, 3, 7]) await lapse(agent, ids[index]!)
  const idsWith = async (filter: object) =>
    (await walk((page) => api.payments.list.query({ ...page, ...filter }))).map(({ id }) => id)
  for (const filter of [{ money: 'test' }, { method: 'x402.exact' }, { host: 'api.example.com', agentId: agent.id }])
    expect(await idsWith(filter)).toEqual(ids.toReversed())
  expect(await idsWith({ status: 'expired' })).toEqual([ids[7], ids[3], ids[1]])
  expect(await idsWith({ status: 'open' })).toEqual([ids[6], ids[2]])
  expect(await idsWith({ status: 'settled', host: 'other.example.com' })).toEqual([])
})

it('filters by time, from the start up to the end', async () => {
  const { api } = await setUp()
  const counts = async (period: object) =>
    [
      await api.payments.list.query(period),
      await api.payments.denials.list.query(period),
      await api.audit.list.query({ ...period, type: 'payment.authorized' }),
    ].map(({ items }) => items.length)
  expect(await counts({ from: minute(2), to: minute(3) })).toEqual([3, 3, 3])
  expect(await counts({ from: minute(1.5) })).toEqual([6, 6, 6])
  expect(await counts({ from: minute(4) })).toEqual([0, 0, 0])
  expect(await counts({ from: '2020-01-01', to: minute(2) })).toEqual([3, 3, 3])
})

it('filters by what became of a payment, and says why one was denied', async () => {
  const { api, agent, ids } = await setUp()
  await settle(agent, ids[0]!)
  expect((await api.payments.list.query({ status: 'settled' })).items).toMatchObject([
    { id: ids[0], transaction: `0x${'1'.repeat(64)}`, blockNumber: '1' },
  ])
  expect((await api.payments.list.query({ status: 'open', host: 'API.example.com' })).items).toHaveLength(8)
  expect((await api.payments.list.query({ money: 'real' })).items).toEqual([])
  expect((await api.audit.list.query({ type: ['payment.settled', 'key.created'] })).items).toHaveLength(2)

  const { list, get } = api.payments.denials
  expect((await list.query({ reason: 'frozen' })).items).toEqual([])
  const withReason = async (method: 'x402.exact' | 'stripe.card') =>
    walk((page) => list.query({ ...page, reason: 'amount_exceeds_per_transaction', method }))
  expect(await withReason('x402.exact')).toHaveLength(9)
  expect(await withReason('stripe.card')).toEqual([])
  const [denial] = (await list.query({ reason: 'amount_exceeds_per_transaction', money: 'test' })).items
  expect(await get.query({ id: denial!.id })).toMatchObject({
    amountUsd: '2.00',
    denials: [{ code: 'amount_exceeds_per_transaction', limitUsd: '1.00' }],
  })
})

it.each([{ cursor: 'nonsense' }, { limit: 0 }, { limit: 201 }, { from: 'yesterday' }, { agentId: '\0' }])(
  'refuses %o',
  async (input) => {
    const { api } = await dashboard.addOwner()
    for (const list of [api.payments.list, api.payments.denials.list, api.audit.list])
      expect(await outcomeOf(list.query(input))).toBe('invalid_request')
  },
)
