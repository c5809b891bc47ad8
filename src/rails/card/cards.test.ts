import { randomUUID } from 'node:crypto'
import { expect, test } from 'vitest'
import { DAY_MS, HOUR_MS, MINUTE_MS } from '@/core/time'
import { setPolicy } from '@/features/agents/set-policy'
import { decideMandate } from '@/ledger/mandates'
import { answerApproval, auditTypes, spentToday, useTestServer } from '@/testing/books'
import { addAgent, OPERATOR } from '@/testing/factories'
import { addRule, limit } from '@/testing/rules'
import { policySchema } from '../policy'
import { withdrawCard } from './answers'
import { authorizeCard } from './authorize'
import { bookCardUpdate } from './book-update'

const server = useTestServer()
const usd = (dollars: number) => BigInt(dollars * 100) * 10_000n

async function addCardholder(policy = {}) {
  const agent = await addAgent(server, {
    policy: { methods: ['stripe.card'], maxUsdPerTx: '100', dailyCapUsd: '100', ...policy },
  })
  const { organizationId, id: agentId } = agent
  await agent.change(({ db, now }) =>
    db.card.create({ data: { organizationId, agentId, stripeId: 'ic_1', createdAt: now } }),
  )
  const caller = { type: 'stripe', organizationId, agentId, sourceAddress: '' }
  const subject = { stripeId: 'iauth_1', cardId: 'ic_1' }
  const facts = {
    agentId,
    method: 'stripe.card',
    money: 'test',
    isNewPayment: true,
    defects: [],
    payees: ['m1'],
    merchantCategory: 'hotels',
  }
  const spendOf = (micros: bigint) => ({ ...facts, reserveMicros: micros, judgeMicros: micros })

  function request(dollars: number, more = {}) {
    const eventId = randomUUID()
    return {
      ...subject,
      caller,
      eventId,
      attemptId: eventId,
      idempotencyKey: eventId,
      fingerprint: `${agentId} m1`,
      keyGenerated: false,
      payAgain: false,
      clientId: null,
      historyLength: 0,
      priorMicros: 0n,
      isLate: () => false,
      detail: { resource: 'Hotel' },
      offers: [{ spend: spendOf(usd(dollars)), errors: [] }],
      ...more,
    }
  }
  const submit = server.services.ledger.submit
  const tell = (update: object) =>
    submit(
      bookCardUpdate(caller, {
        ...subject,
        captures: {},
        spend: spendOf(0n),
        merchantName: 'Hotel',
        createdAt: server.clock.at,
        ...update,
      }),
    )
  return {
    agent,
    request,
    tell,
    submit,
    ask: (dollars: number, more = {}) => submit(authorizeCard(request(dollars, more))),
  }
}

const increment = (priorDollars: number) => ({ historyLength: 1, priorMicros: usd(priorDollars) })
const snapshot = (status: string, dollars: number, ...history: number[]) => ({
  snapshot: {
    status,
    approved: true,
    amountMicros: `${usd(dollars)}`,
    history: history.map((each) => ({ approved: true, amountMicros: `${usd(each)}` })),
  },
})

test("a card goes ahead of a flood that has filled its agent's part of the queue", async () => {
  const { request, submit } = await addCardholder()
  const card = request(1)
  let floodTaken = 0
  const flood = Array.from({ length: 500 }, () =>
    submit({ caller: card.caller, needs: () => [], run: () => floodTaken++ }),
  )
  expect(await submit(authorizeCard(card))).toMatchObject({ approvedMicros: usd(1) })
  expect(floodTaken).toBeLessThan(500)
  await Promise.all(flood)
})

test('an increment is judged on the total, and is no second payment', async () => {
  const { agent, ask } = await addCardholder({ maxUsdPerTx: '50', velocity: { maxPayments: 1 } })
  const { intentId } = await ask(30)
  expect((await ask(21, increment(30))).reasons).toEqual(['amount_exceeds_per_transaction'])
  expect(await ask(20, { ...increment(30), historyLength: 2 })).toMatchObject({ approvedMicros: usd(20), intentId })
  expect((await agent.api.listPayments.query()).payments).toMatchObject([{ amountUsd: '50.00' }])
})

test("an increment after midnight takes from the new day's budget, which is the last to get it back", async () => {
  const { agent, ask, tell } = await addCardholder()
  await ask(10)
  server.clock.aheadMs = DAY_MS
  await ask(60, { stripeId: 'iauth_2' })
  expect((await ask(41, increment(10))).reasons).toEqual(['daily_cap_exceeded'])
  await ask(40, increment(10))
  await addRule(server, agent, 'org', { ...limit({ maxUsd: '999' }), when: { merchantCategories: ['hotels'] } })
  expect((await agent.api.getBudget.query()).scopeLimits).toMatchObject([{ usedUsd: '100.00', usedPayments: 1 }])
  await tell({ ...snapshot('closed', 50, 10, 40), captures: { ipi_1: `${usd(35)}` } })
  expect(await spentToday(agent)).toBe('95.00')
})

test('a fuel pump gets the most that fits, and all of that is reserved', async () => {
  const { agent, ask } = await addCardholder({ dailyCapUsd: '42.505' })
  const pump = (isControllable: boolean) => ({
    stripeId: randomUUID(),
    wouldHold: { micros: usd(100), isControllable },
  })
  expect((await ask(1, pump(false))).reasons).toContain('daily_cap_exceeded')
  expect((await ask(1, pump(true))).approvedMicros).toBe(usd(42.5))
  expect(await spentToday(agent)).toBe('42.50')
})

test('a reservation that Stripe was not told of is withdrawn, and one that an earlier delivery got stays', async () => {
  const { agent, request, submit } = await addCardholder()
  const asked = request(10)
  const { intentId } = await submit(authorizeCard(asked))
  await submit(withdrawCard({ ...asked, attemptId: 'another' }))
  expect(await spentToday(agent)).toBe('10.00')
  await submit(withdrawCard(asked))
  expect(await spentToday(agent)).toBe('0.00')
  expect(await submit(authorizeCard(asked))).toMatchObject({ approvedMicros: undefined, reasons: ['decision_timeout'] })
  expect(await auditTypes(server, intentId)).toEqual(['payment.authorized', 'payment.failed'])
})

test('a closed authorization gives nothing back until its capture is seen', async () => {
  const { agent, ask, tell } = await addCardholder()
  await ask(10)
  await tell(snapshot('closed', 10, 10))
  expect(await spentToday(agent)).toBe('10.00')
  await tell({ captures: { ipi_1: `${usd(7)}` } })
  expect((await agent.api.listPayments.query()).payments).toMatchObject([{ amountUsd: '7.00', status: 'settled' }])
})

test('money that moved without our approval counts, and is out of policy once', async () => {
  const { agent, tell } = await addCardholder()
  await Promise.all([tell(snapshot('pending', 10, 10)), tell(snapshot('pending', 10, 10))])
  const [{ intentId }] = (await agent.api.listPayments.query()).payments
  expect(await spentToday(agent)).toBe('10.00')
  expect((await auditTypes(server, intentId)).filter((type) => type === 'payment.out_of_policy')).toHaveLength(1)
})

test('an approval lets one later try through, for at most its amount', async () => {
  const { agent, ask } = await addCardholder({ stepUpUsd: '5' })
  const attempt = (dollars: number) => ask(dollars, { stripeId: randomUUID() })
  const { approvalId, reasons } = await attempt(10)
  expect([reasons, (await attempt(10)).approvalId]).toEqual([['approval_required'], approvalId])
  await answerApproval(agent, approvalId, 'approve')
  const approved = []
  for (const dollars of [11, 9, 9]) approved.push((await attempt(dollars)).approvedMicros)
  expect(approved).toEqual([undefined, usd(9), undefined])
})

async function coverByMandate(agent) {
  const task = {
    purpose: 'Stay',
    methods: ['stripe.card'],
    maxUsd: '100',
    durationMinutes: 600,
    merchantCategories: ['hotels'],
  }
  const { mandateId } = await agent.api.requestMandate.mutate(task)
  await agent.change((tx) => decideMandate(tx, { id: mandateId, decision: 'approve' }, OPERATOR))
}

const raiseThreshold = (agent) =>
  agent.change((tx) =>
    setPolicy(tx, OPERATOR, { id: agent.id, policy: policySchema.parse({ ...agent.policy, stepUpUsd: '99' }) }),
  )

test.each([
  ['a mandate', coverByMandate],
  ['a higher threshold', raiseThreshold],
])('a denied purchase stays denied for an hour under %s, also in parts', async (_, cover) => {
  const { agent, ask } = await addCardholder({ stepUpUsd: '5' })
  const attempt = async (dollars: number, more = { stripeId: randomUUID() }) =>
    (await ask(dollars, more)).reasons.join()
  await answerApproval(agent, (await ask(10, { stripeId: 'iauth_0' })).approvalId, 'deny')
  await cover(agent)
  server.clock.aheadMs = HOUR_MS - 1
  expect([await attempt(10), await attempt(11)]).toEqual(['approval_denied', 'approval_denied'])
  expect([await attempt(6, {}), await attempt(4, increment(6))]).toEqual(['', 'approval_denied'])
  expect(await spentToday(agent)).toBe('6.00')
  server.clock.aheadMs = HOUR_MS
  expect(await attempt(10)).toBe('')
})

test('a denied increment stays denied under a mandate, whole or in parts', async () => {
  const { agent, ask } = await addCardholder({ stepUpUsd: '50' })
  await ask(40)
  server.clock.aheadMs = MINUTE_MS
  await answerApproval(agent, (await ask(20, increment(40))).approvalId, 'deny')
  await coverByMandate(agent)
  const raise = async (dollars: number, prior: number, historyLength: number) =>
    (await ask(dollars, { ...increment(prior), historyLength })).reasons.join()
  expect([await raise(20, 40, 2), await raise(10, 40, 3), await raise(10, 50, 4)]).toEqual([
    'approval_denied',
    '',
    'approval_denied',
  ])
  expect(await spentToday(agent)).toBe('50.00')
})

test.each([
  ['still needs it', async () => {}],
  ['no longer needs it', raiseThreshold],
])('a larger approval lets only its own purchase past a denial, once, where the policy %s', async (_, change) => {
  const { agent, ask } = await addCardholder({ stepUpUsd: '5' })
  const attempt = (dollars: number) => ask(dollars, { stripeId: randomUUID() })
  const [small, large] = [await attempt(10), await attempt(30)]
  await answerApproval(agent, small.approvalId, 'deny')
  await answerApproval(agent, large.approvalId, 'approve')
  await change(agent)
  const reasons = []
  for (const dollars of [10, 11, 30, 30]) reasons.push((await attempt(dollars)).reasons.join())
  expect(reasons).toEqual(['approval_denied', 'approval_denied', '', 'approval_denied'])
})

test('a mandate covers the increment of the last payment that it allows, and gets back what is reversed', async () => {
  const { agent, ask, tell } = await addCardholder({ stepUpUsd: '5' })
  const task = {
    purpose: 'Stay',
    methods: ['stripe.card'],
    maxUsd: '30',
    maxPayments: 1,
    durationMinutes: 60,
    merchantCategories: ['hotels'],
  }
  const { mandateId } = await agent.api.requestMandate.mutate(task)
  await agent.change((tx) => decideMandate(tx, { id: mandateId, decision: 'approve' }, OPERATOR))
  await ask(10)
  expect((await ask(20, increment(10))).approvedMicros).toBe(usd(20))
  await tell(snapshot('reversed', 0, 10, 20))
  expect(await agent.api.getMandateStatus.query({ mandateId })).toMatchObject({
    status: 'active',
    spentUsd: '0.00',
    usedPayments: 0,
  })
})

test('a reservation stays while any delivery of its event may have told Stripe yes', async () => {
  const { agent, request, submit } = await addCardholder()
  const first = request(10)
  const repeat = { ...first, attemptId: 'another' }
  for (const asked of [first, repeat]) await submit(authorizeCard(asked))
  await submit(withdrawCard(first))
  expect(await spentToday(agent)).toBe('10.00')
  await submit(withdrawCard(repeat))
  expect(await spentToday(agent)).toBe('0.00')
})

test("of two increments that overlap, the outcome of one does not end the other's reservation", async () => {
  const { agent, ask, tell } = await addCardholder()
  await ask(10)
  for (const dollars of [20, 30]) await ask(dollars, increment(10))
  await tell(snapshot('pending', 30, 10, 20))
  expect(await spentToday(agent)).toBe('60.00')
})

test('an approval whose try was declined for time lets the next one through', async () => {
  const { agent, ask, request, submit } = await addCardholder({ stepUpUsd: '5' })
  await answerApproval(agent, (await ask(10)).approvalId, 'approve')
  const late = request(10, { stripeId: 'iauth_2' })
  await submit(authorizeCard(late))
  await submit(withdrawCard(late))
  const approved = []
  for (const stripeId of ['iauth_3', 'iauth_4']) approved.push((await ask(10, { stripeId })).approvedMicros)
  expect(approved).toEqual([usd(10), undefined])
})
