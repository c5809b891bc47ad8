import { expect, it } from 'vitest'
import { DAY_MS } from '@/core/time'
import { ruleSchema } from '@/policy/rules/schema'
import { auditTypes } from '@/testing/books'
import { addAgent, agentClient, OPERATOR } from '@/testing/factories'
import { limit } from '@/testing/rules'
import { createTeam } from '../teams/change-team'
import { costing, outcomeOf, pay, useDashboard } from '../testing/dashboard'

const dashboard = useDashboard()
const { server } = dashboard

async function setScene() {
  const { api, organizationId } = await dashboard.addOwner()
  const agent = await addAgent(server, { organizationId })
  return { api, organizationId, agent, ofAgent: { scope: 'agent', scopeId: agent.id } as const }
}

it('keeps each version of the rules, with who changed what, and refuses a stale edit', async () => {
  const { api, agent } = await setScene()
  await pay(agent, costing(30))
  const { id, bars } = await api.rules.create.mutate({ scope: 'org', rule: limit({ maxUsd: '1' }) })
  expect(bars).toMatchObject([{ spentUsd: '0.30', leftUsd: '0.70' }])
  const edit = { id, rule: limit({ maxUsd: '$2' }), expectedVersion: 1 }
  expect(await api.rules.update.mutate(edit)).toMatchObject({ version: 2, bars: [{ leftUsd: '1.70' }] })
  expect(await outcomeOf(api.rules.update.mutate(edit))).toBe('rule_changed')
  await api.rules.delete.mutate({ id })

  const first = await api.rules.versions.query({ scope: 'org', limit: 2 })
  expect(first.items).toMatchObject([
    { version: 3, rules: [], changes: [{ change: 'deleted', name: 'cap' }], actor: { name: 'Owner' } },
    {
      version: 2,
      changes: [{ change: 'updated', before: { then: { maxUsd: '1.00' } }, after: { then: { maxUsd: '2.00' } } }],
    },
  ])
  const rest = await api.rules.versions.query({ scope: 'org', cursor: first.nextCursor })
  expect(rest.items).toMatchObject([{ version: 1, changes: [{ change: 'created' }] }])
  expect(await auditTypes(server, id)).toEqual(['created', 'updated', 'deleted'].map((to) => `policy.scope_rule_${to}`))
})

it("tells an agent's versions that changed rules from those that changed its policy", async () => {
  const { api, agent, ofAgent } = await setScene()
  await api.agents.setPolicy.mutate({ id: agent.id, policy: { ...agent.policy, maxUsdPerTx: '2' } })
  await api.rules.create.mutate({ ...ofAgent, rule: { name: 'ask', then: { action: 'require_approval' } } })
  expect((await api.agents.versions.query({ id: agent.id })).items).toMatchObject([
    { version: 3, changes: [], ruleChanges: [{ change: 'created', name: 'ask' }] },
    { version: 2, changes: [{ field: 'maxUsdPerTx' }], ruleChanges: [] },
    { version: 1, ruleChanges: [{ name: 'weekly-cap' }] },
  ])
  const { approvalId } = await agent.authorize()
  expect(await api.approvals.get.query({ id: approvalId })).toMatchObject({
    policyVersion: 3,
    rules: [{ name: 'ask', scope: 'agent', action: 'require_approval' }],
  })
})

it('leaves the weekly cap as it is when the daily cap changes, and lets a person edit and delete it', async () => {
  const { api, agent, ofAgent } = await setScene()
  await api.agents.setPolicy.mutate({ id: agent.id, policy: { ...agent.policy, dailyCapUsd: '100' } })
  const [{ id, then }] = (await api.rules.list.query(ofAgent)).items
  expect(then).toEqual({ action: 'limit', maxUsd: '25.00', window: 'week', per: 'total' })
  await api.rules.update.mutate({ id, rule: limit({ maxUsd: '0' }) })
  expect((await agent.authorize()).reasons).toEqual(['rule_limit_exceeded'])
  await api.rules.delete.mutate({ id })
  await pay(agent)
  expect(await auditTypes(server, id)).toEqual(['policy.rule_created', 'policy.rule_updated', 'policy.rule_deleted'])
})

it('lets a person remove a chat rule early', async () => {
  const { api, agent, ofAgent } = await setScene()
  await agent.api.proposeRule.mutate({ name: 'pause', then: { action: 'deny' } })
  const { id } = (await api.rules.list.query(ofAgent)).items.find(({ fromChat }) => fromChat)
  await api.rules.delete.mutate({ id })
  await pay(agent)
  expect(await auditTypes(server, id)).toEqual(['policy.chat_rule_added', 'policy.rule_deleted'])
})

it('takes 50 rules in a scope, each under a plain name of its own', async () => {
  const { api, agent } = await setScene()
  const named = (name: string) => ({ name, then: { action: 'warn' } }) as const
  const rules = Array.from({ length: 49 }, (_, index) => ruleSchema.parse(named(`rule-${index}`)))
  const { id: scopeId } = await agent.change((tx) => createTeam(tx, OPERATOR, { name: 'Full', rules }))
  const outcomes = []
  for (const name of ['Upper', 'two words', 'chat-mine', 'rule-0', 'last', 'one-more'])
    outcomes.push(await outcomeOf(api.rules.create.mutate({ scope: 'team', scopeId, rule: named(name) })))
  expect(outcomes).toEqual([...Array(3).fill('invalid_request'), 'name_taken', 'ok', 'too_many_rules'])
  expect(await outcomeOf(api.rules.create.mutate({ scope: 'org', rule: named('rule-0') }))).toBe('ok')
})

it('lists an expired rule as such, and leaves out a lapsed chat rule', async () => {
  const { api, agent, ofAgent } = await setScene()
  const expiresAt = new Date(server.clock.at.getTime() + 60_000).toISOString()
  await api.rules.create.mutate({ ...ofAgent, rule: { ...limit({ maxUsd: '1' }), expiresAt } })
  await agent.api.proposeRule.mutate({ name: 'pause', then: { action: 'deny' } })
  const listed = async () =>
    Object.fromEntries((await api.rules.list.query(ofAgent)).items.map((rule) => [rule.name, rule.expired]))
  expect(await listed()).toEqual({ 'weekly-cap': false, cap: false, 'chat-pause': false })
  server.clock.aheadMs = DAY_MS
  expect(await listed()).toEqual({ 'weekly-cap': false, cap: true })
})

it("binds a person's agents to their cap, and does not free them when the person leaves", async () => {
  const { api, organizationId, agent } = await setScene()
  const { api: theirs, memberId: id } = await dashboard.addColleague(organizationId, 'member')
  expect((await api.agents.update.mutate({ id: agent.id, memberId: id })).memberHasNoCap).toBe(true)
  expect((await agent.authorize()).reasons).toEqual(['member_cap_exceeded'])
  await api.members.setCap.mutate({ id, dailyCapUsd: '0,50' })
  const paymentId = await pay(agent, costing(40))
  expect((await api.agents.get.query({ id: agent.id })).memberHasNoCap).toBe(false)
  expect((await api.members.list.query()).items.find((member) => member.id === id)).toMatchObject({
    dailyCapUsd: '0.50',
    bars: [{ money: 'test', reservedUsd: '0.40', leftUsd: '0.10', capLevel: 'warning' }],
  })
  await api.members.setCap.mutate({ id, dailyCapUsd: null })
  expect((await agent.authorize()).reasons).toEqual(['member_cap_exceeded'])
  const [removed] = (await api.audit.list.query({ type: 'member.cap_changed' })).items
  expect(removed.data.changes).toEqual([{ field: 'dailyCapUsd', from: '0.50', to: null }])

  const rule = { name: 'theirs', when: { members: [id] }, then: { action: 'deny' } } as const
  const saved = await api.rules.create.mutate({ scope: 'org', rule })
  await theirs.members.leave.mutate()
  const { key } = await api.agents.keys.create.mutate({ agentId: agent.id })
  expect((await agent.authorize({}, agentClient(server.url, key))).reasons).toEqual(['frozen'])
  expect((await api.audit.list.query({ type: 'agent.frozen' })).items).toMatchObject([
    { data: { cause: 'member_removed' } },
  ])
  expect((await api.payments.get.query({ id: paymentId })).member).toEqual({ id, name: 'member' })
  const edited = await api.rules.update.mutate({ id: saved.id, rule: { ...rule, mode: 'observe' } })
  expect(edited.memberNames).toEqual({ [id]: 'member' })
  const stranger = await dashboard.addOwner()
  expect(await outcomeOf(stranger.api.rules.create.mutate({ scope: 'org', rule }))).toBe('invalid_request')
})
