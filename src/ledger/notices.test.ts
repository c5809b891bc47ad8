import { expect, test } from 'vitest'
import { DAY_MS } from '@/core/time'
import { lapse, settle, useTestServer } from '@/testing/books'
import { addAgent, type TestAgent } from '@/testing/factories'
import { addRule, addTeam, limit, moveAgent } from '@/testing/rules'

const server = useTestServer()

async function noticesOf({ organizationId }: TestAgent) {
  const rows = await server.services.db.notice.findMany({ where: { organizationId }, orderBy: { id: 'asc' } })
  return rows.map(({ content }) => content)
}

test('a cap is announced once in a window at 80 %, and once at 100 %', async () => {
  const agent = await addAgent(server, { policy: { dailyCapUsd: '0.10' } })
  for (let count = 0; count < 9; count++) await agent.authorize()
  await lapse(agent, (await agent.authorize()).intentId)
  await agent.authorize()
  expect(await noticesOf(agent)).toMatchObject([
    { kind: 'budget', percent: 80, scope: 'agent', usedUsd: '0.08', limitUsd: '0.10' },
    { kind: 'budget', percent: 100, usedUsd: '0.10' },
  ])
  server.clock.aheadMs = DAY_MS
  for (let count = 0; count < 8; count++) await agent.authorize()
  expect(await noticesOf(agent)).toHaveLength(3)
})

test('a cap that is nearly full counts as full once it turns a payment away', async () => {
  const agent = await addAgent(server, { policy: { dailyCapUsd: '0.011' } })
  await agent.authorize()
  await agent.authorize({ maxAmountUsd: '0.001' })
  expect(await noticesOf(agent)).toMatchObject([{ percent: 80 }])
  await agent.authorize()
  expect(await noticesOf(agent)).toMatchObject([{ percent: 80 }, { percent: 100, usedUsd: '0.01' }])
})

test('a cap is announced when money that was given back moves after all', async () => {
  const agent = await addAgent(server, { policy: { dailyCapUsd: '0.02' } })
  const { intentId } = await agent.authorize()
  await lapse(agent, intentId)
  await agent.authorize()
  await settle(agent, intentId)
  expect(await noticesOf(agent)).toContainEqual(expect.objectContaining({ percent: 100, usedUsd: '0.02' }))
})

test('an enforced limit is announced, and an observed one is not', async () => {
  const agent = await addAgent(server)
  await addRule(server, agent, 'org', limit({ maxPayments: 1 }))
  await addRule(server, agent, 'agent', { ...limit({ maxPayments: 1 }), mode: 'observe' })
  await agent.authorize()
  expect(await noticesOf(agent)).toMatchObject([
    { percent: 100, scope: 'org', rule: { name: 'cap' }, limitPayments: 1 },
  ])
})

test("a team's cap is announced once at each level, whichever of its agents passes it", async () => {
  const one = await addAgent(server)
  const other = await addAgent(server, { organizationId: one.organizationId })
  const team = await addTeam(one, 'Research')
  await addRule(server, one, team, limit({ maxUsd: '0.10', window: 'month' }))
  for (const agent of [one, other]) await moveAgent(agent, team)
  for (let count = 0; count < 6; count++) for (const agent of [one, other]) await agent.authorize()
  expect(await noticesOf(one)).toMatchObject([
    { ...team, percent: 80, window: 'month', usedUsd: '0.08' },
    { ...team, percent: 100, usedUsd: '0.10' },
  ])
})

test('payments that share a group in the queue share one notice', async () => {
  const agent = await addAgent(server, { payees: [] })
  const { approvalId } = await agent.authorize()
  await Promise.all([agent.authorize(), agent.authorize()])
  expect(await noticesOf(agent)).toEqual([{ kind: 'approval', approvalId }])
})
