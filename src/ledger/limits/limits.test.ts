import { expect, test, vi } from 'vitest'
import { BASE_SEPOLIA } from '@/chains/networks'
import { DAY_MS } from '@/core/time'
import { createRule, deleteRule } from '@/features/rules/change-rules'
import { ruleSchema } from '@/policy/rules/schema'
import { answerApproval, lapse, useTestServer } from '@/testing/books'
import { challenge, offer, OTHER_PAY_TO, PAY_TO, SELLER_HOST, SELLER_URL } from '@/testing/challenges'
import { addAgent, agentClient, OPERATOR } from '@/testing/factories'
import { addPerson, addRule, addTeam, editRule, limit, moveAgent } from '@/testing/rules'
import { markTransferExpected, recordTransfers } from '../out-of-policy'
import { verifyBooks } from '../verify'
import { withPrecount } from './count-limit'

const server = useTestServer()
const costing = (micros: number, terms = {}) => ({
  paymentRequired: challenge([offer({ amount: String(micros), ...terms })]),
})
const at = (url: string) => ({ url, paymentRequired: challenge([offer()], { url }) })
const scopeLimit = async (agent) => (await agent.api.getBudget.query()).scopeLimits[0]
const discrepancies = async () => (await verifyBooks(server.services)).flatMap(({ discrepancies }) => discrepancies)

test("20 agents through two servers never pass their team's cap, and every payment that fits is allowed", async () => {
  const replica = await server.addReplica()
  const first = await addAgent(server)
  const team = await addTeam(first, 'research')
  await addRule(server, first, team, limit({ maxUsd: '1', window: 'month' }))
  const agents = [first]
  while (agents.length < 20) agents.push(await addAgent(server, { organizationId: first.organizationId }))
  for (const agent of agents) await moveAgent(agent, team)

  const asked = agents.flatMap((agent, index) =>
    [70_000, 30_000, 9000, 1000].map(async (micros, turn) => {
      const through = agentClient((index + turn) % 2 ? replica.url : server.url, agent.key)
      return { micros, ...(await agent.authorize(costing(micros), through)) }
    }),
  )
  const answers = await Promise.all(asked)
  const spent = answers.filter(({ decision }) => decision === 'allow').reduce((sum, { micros }) => sum + micros, 0)
  const denied = answers.filter(({ decision }) => decision !== 'allow')
  expect(spent).toBeLessThanOrEqual(1_000_000)
  expect(denied.filter(({ micros }) => spent + micros <= 1_000_000)).toEqual([])
  for (const answer of denied)
    expect(answer).toMatchObject({ reasons: ['rule_limit_exceeded'], rules: ['cap'], ruleScopes: ['team'] })
  expect(Number((await scopeLimit(first)).usedUsd) * 1e6).toBeCloseTo(spent)
})

test('a new agent has a weekly cap of five days, from Monday', async () => {
  const agent = await addAgent(server, { policy: { dailyCapUsd: '0.01' } })
  const decisions = []
  for (let day = 0; day < 8; day++) {
    server.clock.aheadMs = day * DAY_MS
    decisions.push((await agent.authorize()).rules?.[0] ?? 'allow')
  }
  expect(server.clock.at.getUTCDay()).toBe(1)
  expect(decisions).toEqual(['allow', 'allow', 'allow', 'allow', 'allow', 'weekly-cap', 'weekly-cap', 'allow'])
})

test("a clock that goes back past a limit's first window stops the payments under it, and no others", async () => {
  const other = await addAgent(server)
  const agent = await addAgent(server, { organizationId: other.organizationId })
  server.clock.aheadMs = DAY_MS
  await addRule(server, agent, 'agent', limit({ maxUsd: '1' }))
  await addRule(server, other, 'agent', { ...limit({ maxUsd: '1' }), mode: 'observe' })
  server.clock.aheadMs = 0
  const tryOnce = (who) => who.authorize().then(({ decision }) => decision, String)
  const clockError = expect.stringContaining("The database's clock has gone back")
  expect([await tryOnce(agent), await tryOnce(other)]).toEqual([clockError, 'allow'])
  // Behind the lock, they come to share a batch.
  const submit = vi.spyOn(server.services.ledger, 'submit')
  const asked = await agent.change(async () => {
    const answers = [agent, other].map(tryOnce)
    await expect.poll(() => submit.mock.calls.length).toBe(2)
    return answers
  })
  submit.mockRestore()
  expect(await Promise.all(asked)).toEqual([clockError, 'allow'])
  server.clock.aheadMs = DAY_MS
  expect(await tryOnce(agent)).toBe('allow')
  expect(await discrepancies()).toEqual([])
})

test('a limit counts what was paid before it was made, and no edit resets it', async () => {
  const agent = await addAgent(server)
  await agent.authorize(costing(10_000))
  await agent.authorize(costing(20_000))
  await lapse(agent, (await agent.authorize(costing(40_000))).intentId)
  const rule = await addRule(server, agent, 'org', limit({ maxUsd: '0.03' }))
  expect((await agent.authorize(costing(1))).reasons).toEqual(['rule_limit_exceeded'])
  await editRule(server, agent, rule, { ...limit({ maxUsd: '0.05', window: 'week' }), when: { minUsd: '0.02' } })
  expect(await scopeLimit(agent)).toMatchObject({ usedUsd: '0.02', remainingUsd: '0.03', usedPayments: 1 })
  expect((await agent.authorize(costing(30_001))).decision).toBe('deny')
  await agent.change((tx) => deleteRule(tx, OPERATOR, rule))
  expect((await agent.authorize(costing(30_001))).decision).toBe('allow')
  expect(await discrepancies()).toEqual([])
})

test('what is paid and released while a limit is being summed is caught up', async () => {
  const agent = await addAgent(server)
  const { organizationId } = agent
  const released = await agent.authorize(costing(1000))
  await agent.authorize(costing(20_000))
  const input = { scope: 'org', scopeId: organizationId, rule: ruleSchema.parse(limit({ maxUsd: '9' })) } as const
  await withPrecount(server.services, organizationId, [{ ...input, ...input.rule }], async (precount) => {
    await lapse(agent, released.intentId)
    await agent.authorize(costing(300_000))
    return agent.change((tx) => createRule(tx, OPERATOR, input, { precount }))
  })
  expect(await scopeLimit(agent)).toMatchObject({ usedUsd: '0.32', usedPayments: 2 })
  expect(await discrepancies()).toEqual([])
})

test('a payment stays with the team that it was made in, also when it is released', async () => {
  const agent = await addAgent(server)
  const stayer = await addAgent(server, { organizationId: agent.organizationId })
  const [before, after] = [await addTeam(agent, 'before'), await addTeam(agent, 'after')]
  await Promise.all([moveAgent(agent, before), moveAgent(stayer, before)])
  const { intentId } = await agent.authorize()
  await moveAgent(agent, after)
  for (const team of [before, after]) await addRule(server, agent, team, limit({ maxUsd: '1' }))
  expect([(await scopeLimit(stayer)).usedUsd, (await scopeLimit(agent)).usedUsd]).toEqual(['0.01', '0.00'])
  await lapse(agent, intentId)
  expect((await scopeLimit(stayer)).usedUsd).toBe('0.00')
  expect(await discrepancies()).toEqual([])
})

test("a release after midnight lowers yesterday's window, or none for a limit made since", async () => {
  const agent = await addAgent(server)
  await addRule(server, agent, 'org', { ...limit({ maxUsd: '1' }), name: 'old' })
  const { intentId } = await agent.authorize()
  server.clock.aheadMs = DAY_MS / 2
  await addRule(server, agent, 'org', { ...limit({ maxUsd: '1' }), name: 'new' })
  await agent.authorize(costing(20_000))
  await lapse(agent, intentId)
  expect((await agent.api.getBudget.query()).scopeLimits).toMatchObject([{ usedUsd: '0.02' }, { usedUsd: '0.02' }])
  expect(await discrepancies()).toEqual([])
})

test('a limit per host has a budget for each host, and none for each port', async () => {
  const hosts = [SELLER_HOST, `${SELLER_HOST}:8443`, 'other.example.com']
  const agent = await addAgent(server, {
    policy: { allowHosts: hosts },
    payees: hosts.map((host) => ({ host, address: PAY_TO })),
  })
  await agent.authorize()
  await addRule(server, agent, 'agent', limit({ maxPayments: 1, per: 'host' }))
  const decisions = []
  for (const host of hosts) decisions.push((await agent.authorize(at(`https://${host}/`))).decision)
  expect(decisions).toEqual(['deny', 'deny', 'allow'])
  expect(await discrepancies()).toEqual([])
})

test('an observed limit counts and stops nothing, and the decision says what it would have done', async () => {
  const agent = await addAgent(server)
  await addRule(server, agent, 'org', { ...limit({ maxUsd: '0.01' }), mode: 'observe' })
  await addRule(server, agent, 'agent', { name: 'note', then: { action: 'warn' } })
  await agent.authorize()
  const { intentId } = await agent.authorize()
  expect((await agent.api.getBudget.query()).effectiveCap).toEqual({ remainingUsd: '4.98', scope: 'agent' })
  expect(await server.services.db.decision.findFirst({ where: { paymentId: intentId } })).toMatchObject({
    policyVersion: 2,
    organizationRulesVersion: 1,
    detail: {
      rules: [
        { name: 'note', action: 'warn' },
        { name: 'cap', mode: 'observe', usedUsd: '0.01', version: 1 },
      ],
    },
  })
  expect(await server.services.db.auditEvent.findFirst({ where: { subjectId: intentId } })).toMatchObject({
    data: { rules: [{ name: 'note', action: 'warn' }, { mode: 'observe' }] },
  })
})

test("a person's cap covers all their agents, which pay nothing without one", async () => {
  const one = await addAgent(server)
  const other = await addAgent(server, { organizationId: one.organizationId })
  const person = await addPerson([one, other])
  expect((await one.authorize()).reasons).toEqual(['member_cap_exceeded'])
  await person.setCap(15_000n)
  expect((await one.authorize()).decision).toBe('allow')
  expect((await other.authorize()).reasons).toEqual(['member_cap_exceeded'])
  expect((await other.api.getBudget.query()).effectiveCap).toEqual({ remainingUsd: '0.005', scope: 'member' })
})

test('a first payment is one that no payment still standing came before', async () => {
  const agent = await addAgent(server)
  await addRule(server, agent, 'org', { ...limit({ maxPayments: 5 }), when: { firstPaymentToPayee: true } })
  await addRule(server, agent, 'org', {
    name: 'small-first',
    when: { firstPaymentToHost: true, minUsd: '0.02' },
    then: { action: 'deny' },
  })
  expect((await agent.authorize(costing(20_000))).reasons).toEqual(['rule_denied'])
  await lapse(agent, (await agent.authorize()).intentId)
  expect((await agent.authorize(costing(20_000))).reasons).toEqual(['rule_denied'])
  await Promise.all([agent.authorize(), agent.authorize()])
  expect((await agent.authorize(costing(20_000))).decision).toBe('allow')
  expect((await scopeLimit(agent)).usedPayments).toBe(1)
  expect(await discrepancies()).toEqual([])
})

test('an approval lifts the rules that the person saw, and no later one', async () => {
  const agent = await addAgent(server)
  const key = { idempotencyKey: 'a' }
  await addRule(server, agent, 'org', { name: 'ask', then: { action: 'require_approval' } })
  const held = await agent.authorize(key)
  expect(held).toMatchObject({ reason: 'rule', rules: ['ask'], ruleScopes: ['org'] })
  await answerApproval(agent, held.approvalId, 'approve')
  await addRule(server, agent, 'agent', { name: 'ask-too', then: { action: 'require_approval' } })
  const again = await agent.authorize(key)
  expect(again).toMatchObject({ rules: ['ask-too', 'ask'], ruleScopes: ['agent', 'org'] })
  await answerApproval(agent, again.approvalId, 'approve')
  expect((await agent.authorize(key)).decision).toBe('allow')
})

test("money that leaves a shared wallet counts only against the organization's plain totals", async () => {
  const agent = await addAgent(server)
  const transfer = (logIndex: number) =>
    agent.change((tx) =>
      recordTransfers(tx, { network: BASE_SEPOLIA, address: agent.walletAddress }, [
        {
          payTo: OTHER_PAY_TO,
          amountMicros: 10_000n,
          transaction: '0x1',
          logIndex,
          blockNumber: 1n,
          blockTime: tx.now,
        },
      ]),
    )
  const team = await addTeam(agent, 'research')
  await moveAgent(agent, team)
  await addRule(server, agent, team, { ...limit({ maxUsd: '1' }), name: 'of-team' })
  await addRule(server, agent, 'org', { ...limit({ maxUsd: '1' }), name: 'conditional', when: { minUsd: '0.01' } })
  await transfer(0)
  await addAgent(server, { organizationId: agent.organizationId, walletKey: agent.walletKey })
  await transfer(1)
  await addRule(server, agent, 'org', { ...limit({ maxUsd: '1' }), name: 'plain' })
  await transfer(2)
  const used = async () =>
    Object.fromEntries((await agent.api.getBudget.query()).scopeLimits.map(({ name, usedUsd }) => [name, usedUsd]))
  expect(await used()).toEqual({ 'of-team': '0.01', conditional: '0.01', plain: '0.03' })
  for (const { id } of await server.services.db.transfer.findMany())
    await agent.change((tx) => markTransferExpected(tx, OPERATOR, id))
  expect(await used()).toEqual({ 'of-team': '0.00', conditional: '0.00', plain: '0.00' })
})

test('a limit made over earlier payments counts what one kept all along does', async () => {
  const payees = [PAY_TO, OTHER_PAY_TO].map((address) => ({ host: SELLER_HOST, address }))
  const agent = await addAgent(server, { payees })
  const person = await addPerson([agent])
  await person.setCap(9_000_000n)
  const conditions = [
    { hosts: ['*.example.com'] },
    { pathPrefixes: ['/weather/1'] },
    { httpMethods: ['post'] },
    { maxUsd: '0.002' },
    { payTo: [OTHER_PAY_TO] },
    { assets: ['usdc'] },
    { sellerListed: false },
    { firstPaymentToPayee: false },
    { firstPaymentToHost: true },
    { members: [person.id] },
    { hoursUtc: { from: '12:01', to: '12:03' } },
    { methods: ['x402.exact'] },
  ]
  const addAll = async (prefix: string) => {
    for (const [index, when] of conditions.entries())
      await addRule(server, agent, 'org', { ...limit({ maxUsd: '9' }), name: `${prefix}-${index}`, when })
  }
  await addAll('kept')
  for (let index = 0; index < 6; index++) {
    server.clock.aheadMs = index * 60_000
    const url = `${SELLER_URL}/${index % 3}`
    const paymentRequired = challenge(
      [offer({ amount: String(1000 * (index + 1)), payTo: payees[index % 2].address })],
      { url },
    )
    await agent.authorize({ url, paymentRequired, method: index > 3 ? 'POST' : 'GET', requestHash: 'a' })
  }
  await addAll('made')
  const { scopeLimits } = await agent.api.getBudget.query()
  const counts = (prefix: string) =>
    conditions.map((_, index) => scopeLimits.find(({ name }) => name === `${prefix}-${index}`).usedPayments)
  expect(counts('kept')).toEqual([6, 2, 2, 2, 3, 6, 6, 4, 1, 6, 2, 6])
  expect(counts('made')).toEqual(counts('kept'))
  expect(await discrepancies()).toEqual([])
})
