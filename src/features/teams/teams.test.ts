import { expect, it } from 'vitest'
import { DAY_MS } from '@/core/time'
import { verifyBooks } from '@/ledger/verify'
import { auditTypes, lapse, settle } from '@/testing/books'
import { addAgent, OPERATOR } from '@/testing/factories'
import { limit } from '@/testing/rules'
import { costing, outcomeOf, pay, useDashboard } from '../testing/dashboard'
import { createTeam } from './change-team'

const dashboard = useDashboard()
const { server } = dashboard
const problems = async () => (await verifyBooks(server.services)).flatMap(({ discrepancies }) => discrepancies)
const rules = [limit({ maxUsd: '1', window: 'week' })]

async function setScene() {
  const { api, organizationId } = await dashboard.addOwner()
  const agent = await addAgent(server, { organizationId })
  const { id } = await api.teams.create.mutate({ name: 'Research', rules, agentIds: [agent.id] })
  const barOf = async (id: string) => (await api.teams.get.query({ id })).rules[0].bars[0]
  return { api, organizationId, agent, id, barOf }
}

it('makes a team with its rules and agents in one step, or not at all', async () => {
  const { api, agent, id } = await setScene()
  await pay(agent, costing(100))
  expect((await agent.authorize()).ruleScopes).toEqual(['team'])
  expect(await outcomeOf(api.teams.create.mutate({ name: 'Research' }))).toBe('name_taken')
  expect(await outcomeOf(api.teams.create.mutate({ name: 'Twice', rules: [...rules, ...rules] }))).toBe('name_taken')
  expect(await outcomeOf(api.teams.create.mutate({ name: 'Lost', rules, agentIds: ['none'] }))).toBe('not_found')
  expect((await api.teams.list.query()).items).toMatchObject([{ id, agentCount: 1, rulesVersion: 1 }])
})

it('has room for 50 teams, not counting deleted ones', async () => {
  const { api, agent, id } = await setScene()
  await agent.change(async (tx) => {
    for (let index = 1; index < 50; index++) await createTeam(tx, OPERATOR, { name: `team ${index}` })
  })
  expect(await outcomeOf(api.teams.create.mutate({ name: 'More' }))).toBe('too_many_teams')
  await api.teams.delete.mutate({ id })
  expect(await outcomeOf(api.teams.create.mutate({ name: 'Research' }))).toBe('ok')
})

it('leaves a payment with the team that its agent had, also when it is released after a move and midnight', async () => {
  const { api, agent, id, barOf } = await setScene()
  const other = await api.teams.create.mutate({ name: 'Support', rules })
  const [kept, lost] = [await pay(agent, costing(10)), await pay(agent, costing(20))]
  expect((await api.agents.update.mutate({ id: agent.id, teamId: other.id })).team?.name).toBe('Support')
  await pay(agent, costing(40))
  server.clock.aheadMs = DAY_MS
  await settle(agent, kept)
  await lapse(agent, lost)
  expect(await barOf(id)).toMatchObject({ settledUsd: '0.10', reservedUsd: '0.00' })
  expect(await barOf(other.id)).toMatchObject({ settledUsd: '0.00', reservedUsd: '0.40' })
  expect((await api.payments.get.query({ id: kept })).team).toEqual({ id, name: 'Research' })
  expect(await problems()).toEqual([])

  await api.teams.removeAgent.mutate({ id, agentId: agent.id })
  expect((await api.agents.get.query({ id: agent.id })).team?.id).toBe(other.id)
})

it('deletes a team for good, with payments open, and keeps its history', async () => {
  const { api, organizationId, agent, id } = await setScene()
  const { memberId } = await dashboard.addColleague(organizationId, 'viewer')
  await api.teams.addMember.mutate({ id, memberId })
  await api.rules.create.mutate({ scope: 'org', rule: limit({ maxUsd: '1', per: 'team' }) })
  const [kept, lost] = [await pay(agent, costing(50)), await pay(agent, costing(50))]
  await api.teams.rename.mutate({ id, name: 'Science' })
  await api.teams.delete.mutate({ id })
  await pay(agent, costing(100))
  await settle(agent, kept)
  await lapse(agent, lost)
  expect(await problems()).toEqual([])

  expect((await api.agents.get.query({ id: agent.id })).team).toBeNull()
  expect((await api.payments.get.query({ id: kept })).decision).toMatchObject({
    team: { name: 'Science' },
    teamRulesVersion: 1,
  })
  const { items } = await api.rules.versions.query({ scope: 'team', scopeId: id })
  expect(items.map(({ changes }) => changes[0].change)).toEqual(['deleted', 'created'])
  expect(await outcomeOf(api.teams.assignAgent.mutate({ id, agentId: agent.id }))).toBe('not_found')
  expect(await outcomeOf(api.rules.create.mutate({ scope: 'team', scopeId: id, rule: rules[0] }))).toBe('not_found')
  expect(await auditTypes(server, id)).toEqual(
    ['created', 'agent_assigned', 'member_added', 'updated', 'agent_removed', 'deleted'].map((type) => `team.${type}`),
  )
})

it('stops the agents of a frozen team, even once it is deleted', async () => {
  const { api, agent, id } = await setScene()
  await api.teams.freeze.mutate({ id })
  expect((await agent.authorize()).reasons).toEqual(['frozen'])
  await api.teams.unfreeze.mutate({ id })
  await pay(agent)
  await api.teams.freeze.mutate({ id })
  await api.teams.delete.mutate({ id })
  expect((await agent.authorize()).reasons).toEqual(['frozen'])
})

it("makes an agent in a team with its own rules, but never in another organization's team", async () => {
  const [{ api, id }, theirs] = [await setScene(), await setScene()]
  const agent = { name: 'new', policy: { maxUsdPerTx: '1', dailyCapUsd: '2' }, rules }
  expect(await outcomeOf(api.agents.create.mutate({ ...agent, teamId: theirs.id }))).toBe('not_found')
  const made = await api.agents.create.mutate({ ...agent, teamId: id })
  expect(made.team).toEqual({ id, name: 'Research', frozen: false })
  expect((await api.rules.list.query({ scope: 'agent', scopeId: made.id })).items).toMatchObject([{ name: 'cap' }])
})
