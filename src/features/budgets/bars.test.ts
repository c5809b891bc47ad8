import { expect, it } from 'vitest'
import { BASE, BASE_SEPOLIA } from '@/chains/networks'
import { addMs, DAY_MS, endOfWindow, HOUR_MS } from '@/core/time'
import { lapse, settle } from '@/testing/books'
import { PAY_TO, SELLER_HOST } from '@/testing/challenges'
import { addAgent, agentClient } from '@/testing/factories'
import { addPerson, limit } from '@/testing/rules'
import { costing, pay, useDashboard } from '../testing/dashboard'
import { runsOutAt } from './bar'

const dashboard = useDashboard()
const { server } = dashboard
const inHours = (hours: number) => addMs(server.clock.at, hours * HOUR_MS).toISOString()

/** At noon, one agent has $0.50 settled and $0.25 open. Another, a person's, has three payments of $0.01 open. */
async function setScene() {
  const { api, organizationId } = await dashboard.addOwner()
  const [big, busy] = [await addAgent(server, { organizationId }), await addAgent(server, { organizationId })]
  const person = await addPerson([busy])
  await person.setCap(50_000n)
  await settle(big, await pay(big, costing(50)))
  await lapse(big, await pay(big, costing(90)))
  await pay(big, costing(25))
  for (let count = 0; count < 3; count++) await pay(busy)
  const barOf = async (then: object, when = {}) => {
    const rule = { ...limit(then), when, name: crypto.randomUUID() }
    return (await api.rules.create.mutate({ scope: 'org', rule })).bars[0]
  }
  return { api, organizationId, big, busy, person, barOf }
}

it('shows settled, reserved and left, and when a cap runs out at this pace', async () => {
  const { barOf } = await setScene()
  expect(await barOf({ maxUsd: '1.04' })).toMatchObject({
    money: 'test',
    settledUsd: '0.50',
    reservedUsd: '0.28',
    leftUsd: '0.26',
    capLevel: 'ok',
    resetsAt: inHours(12),
    runsOutAt: inHours(4),
  })
  expect(await barOf({ maxUsd: '2' })).toMatchObject({ runsOutAt: null })
  expect(runsOutAt(0.5, 'day', new Date('2030-01-01T00:59:00Z'))).toBeNull()
  expect(await barOf({ maxPayments: 5 })).toMatchObject({ capUsd: null, payments: 5, share: 1, capLevel: 'exhausted' })
})

it('reserves under a limit only what it matches, in its present window', async () => {
  const { api, barOf } = await setScene()
  const reservedIf = async (when: object) => (await barOf({ maxUsd: '9' }, when)).reservedUsd
  expect(await reservedIf({ minUsd: '0.2' })).toBe('0.25')
  const all = { hosts: [SELLER_HOST], payTo: [PAY_TO], pathPrefixes: ['/'], hoursUtc: { from: '12:00', to: '12:01' } }
  expect(await reservedIf({ ...all, httpMethods: ['GET'], assets: ['USDC'], methods: ['x402.exact'] })).toBe('0.28')
  await barOf({ maxUsd: '9', window: 'week' })
  server.clock.aheadMs = DAY_MS
  const { items } = await api.rules.list.query()
  expect(items.map(({ bars }) => bars[0].reservedUsd).sort()).toEqual(['0.00', '0.00', '0.28'])
})

it('names the fullest buckets, by the fuller of amount and number', async () => {
  const { big, busy, person, barOf } = await setScene()
  expect(await barOf({ maxUsd: '5', maxPayments: 4, per: 'agent' })).toMatchObject({
    share: 0.75,
    buckets: [
      { id: busy.id, name: expect.stringMatching(/^agent-/), reservedUsd: '0.03' },
      { id: big.id, reservedUsd: '0.25' },
    ],
  })
  expect((await barOf({ maxUsd: '5', per: 'member' })).buckets).toMatchObject([{ id: person.id, name: 'Member' }])
  expect((await barOf({ maxUsd: '5', per: 'host' })).buckets).toMatchObject([
    { name: SELLER_HOST, reservedUsd: '0.28' },
  ])
})

it('keeps real money apart from test money', async () => {
  const { api, organizationId, barOf } = await setScene()
  await addAgent(server, { organizationId, policy: { allowNetworks: [BASE, BASE_SEPOLIA] } })
  await barOf({ maxUsd: '1' })
  expect((await api.rules.list.query()).items[0].bars).toMatchObject([
    { money: 'real', spentUsd: '0.00' },
    { money: 'test', spentUsd: '0.78' },
  ])
})

it('opens a bar into spend by agent and by person', async () => {
  const { api, big, busy, person, barOf } = await setScene()
  const { of } = await barOf({ maxUsd: '1' })
  expect(await api.budgets.breakdown.query({ ...of, money: 'test' })).toMatchObject({
    agents: [
      { id: big.id, settledUsd: '0.50', reservedUsd: '0.25', payments: 2 },
      { id: busy.id, spentUsd: '0.03' },
    ],
    people: [{ id: null }, { name: 'Member', spentUsd: '0.03' }],
  })
  const ofPerson = await api.budgets.breakdown.query({ kind: 'member', id: person.id, money: 'test' })
  expect(ofPerson.agents).toMatchObject([{ id: busy.id }])
  expect(await api.budgets.breakdown.query({ ...of, money: 'real' })).toEqual({ agents: [], people: [] })
})

it('leaves spend in a breakdown with the team and the person that its agent had that day', async () => {
  server.clock.at = addMs(endOfWindow(server.clock.at, 'month'), 12 * HOUR_MS)
  const { api, organizationId } = await dashboard.addOwner()
  const agents = []
  for (let count = 0; count < 4; count++) agents.push(await addAgent(server, { organizationId }))
  const [leaves, joins, relinked, unlinked] = agents
  const [first, removed] = [await addPerson([leaves, joins, relinked]), await addPerson([unlinked])]
  for (const person of [first, removed]) await person.setCap(5_000_000n)
  const rules = [limit({ maxUsd: '50', window: 'month' })]
  const team = await api.teams.create.mutate({ name: 'Team', rules, agentIds: [leaves.id, relinked.id, unlinked.id] })
  const payOnDay = async (day: number) => {
    server.clock.aheadMs = day * DAY_MS
    for (const [index, agent] of agents.entries()) await settle(agent, await pay(agent, costing(2 ** index)))
  }
  for (const day of [0, 1, 2]) await payOnDay(day)
  await api.agents.update.mutate({ id: leaves.id, teamId: null })
  await api.agents.update.mutate({ id: joins.id, teamId: team.id })
  await api.agents.update.mutate({ id: relinked.id, memberId: null })
  await api.members.remove.mutate({ id: removed.id })
  await api.agents.unfreeze.mutate({ id: unlinked.id })
  const withNewKey = agentClient(server.url, (await api.agents.keys.create.mutate({ agentId: unlinked.id })).key)
  agents[3] = { ...unlinked, api: withNewKey, authorize: (request) => unlinked.authorize(request, withNewKey) }
  for (const day of [2, 3, 4]) await payOnDay(day)

  expect(await api.budgets.breakdown.query({ kind: 'rule', id: team.rules[0].id, money: 'test' })).toMatchObject({
    agents: [
      { id: unlinked.id, spentUsd: '0.48', payments: 6 },
      { id: relinked.id, spentUsd: '0.24', payments: 6 },
      { id: joins.id, spentUsd: '0.06', payments: 3 },
      { id: leaves.id, spentUsd: '0.03', payments: 3 },
    ],
    people: [
      { id: null, spentUsd: '0.36', payments: 6 },
      { id: removed.id, spentUsd: '0.24', payments: 3 },
      { id: first.id, spentUsd: '0.21', payments: 9 },
    ],
  })
})

it('shows in the overview the enforced caps that are nearest their limit', async () => {
  const { api, barOf } = await setScene()
  for (const maxUsd of ['1000', '1', '2000']) await barOf({ maxUsd })
  await api.rules.create.mutate({ scope: 'org', rule: { ...limit({ maxUsd: '0.01' }), mode: 'observe' } })
  const { bars } = await api.overview.get.query()
  expect(bars.map(({ holder, capUsd }) => `${holder.scope} ${capUsd}`)).toEqual([
    'org 1.00',
    'member 0.05',
    'agent 5.00',
    'agent 25.00',
    'agent 5.00',
    'agent 25.00',
  ])
})
