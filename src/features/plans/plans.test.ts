import { beforeEach, describe, expect, test } from 'vitest'
import { BASE, BASE_SEPOLIA } from '@/chains/networks'
import { DAY_MS, endOfWindow, MINUTE_MS } from '@/core/time'
import { cards, refunds } from '@/rails/testing/adapters'
import { addRefunder } from '@/rails/testing/refunder'
import { answerApproval, holdLock, lapse } from '@/testing/books'
import { challenge, offer, PAY_TO, SELLER_HOST } from '@/testing/challenges'
import { addAgent, agentClient, OPERATOR, type TestAgent } from '@/testing/factories'
import { addPerson } from '@/testing/rules'
import { useStripe } from '@/testing/stripe'
import { useChannels } from '../notifications/testing/channels'
import { addKnownPayee } from '../payees/router'
import { askApproval, askMandate, costing, outcomeOf, pay, useDashboard } from '../testing/dashboard'
import { assignPlan, setPrice, turnPlansOff, turnPlansOn } from './operate'

const channels = useChannels()
const { server, addOwner } = useDashboard(channels.settings)
const stripe = useStripe(server)

const POLICY = { allowNetworks: [BASE, BASE_SEPOLIA], maxUsdPerTx: '100', dailyCapUsd: '500' }
const LIMITED = ['plan_limit_reached']
const real = (micros: number) => ({ paymentRequired: challenge([offer({ network: BASE, amount: String(micros) })]) })
const dollars = (usd: number) => real(usd * 1e6)
const assign = ({ organizationId }, plan) => assignPlan(server.services, organizationId, plan)
const reasonsFor = async (agent: TestAgent, request) => (await agent.authorize(request)).reasons

const knowPayee = (agent: TestAgent) =>
  agent.change((tx) => addKnownPayee(tx, OPERATOR, { host: SELLER_HOST, network: BASE, address: PAY_TO }))

async function addCustomer(policy = {}) {
  const owner = await addOwner()
  const agent = await addAgent(server, { organizationId: owner.organizationId, policy: { ...POLICY, ...policy } })
  await knowPayee(agent)
  return { ...owner, agent }
}

beforeEach(async () => {
  // On the 10th of a month, so that a few days later is the same month.
  server.clock.at = new Date(endOfWindow(server.clock.at, 'month').getTime() + 9.5 * DAY_MS)
  await server.services.db.plansOn.deleteMany()
})

test('while plans are off nothing is limited or hidden, even with Free assigned', async () => {
  const { agent, api } = await addCustomer()
  await assign(agent, 'free')
  await pay(agent, dollars(100))
  server.clock.aheadMs += 400 * DAY_MS
  expect(await api.plans.get.query()).toBeNull()
  expect((await api.audit.list.query({ type: 'payment.authorized' })).items).toHaveLength(1)
})

test('an organization that is older than the plans has its trial from when they are turned on', async () => {
  const { agent, api } = await addCustomer()
  server.clock.aheadMs += 90 * DAY_MS
  await pay(agent, dollars(60))
  await turnPlansOn(server.services)
  const trialEndsAt = new Date((await server.services.ledger.now()).getTime() + 30 * DAY_MS).toISOString()
  server.clock.aheadMs += DAY_MS
  await turnPlansOn(server.services)
  expect(await api.plans.get.query()).toMatchObject({ name: 'team', trialEndsAt })
  await pay(agent, dollars(60))
})

test('turning plans on and off reaches a server that has the settings cached', async () => {
  const { agent } = await addCustomer()
  await assign(agent, 'free')
  await pay(agent, dollars(50))
  const { services } = await server.addReplica()
  await turnPlansOn(services)
  expect(await reasonsFor(agent, real(1))).toEqual(LIMITED)
  await turnPlansOff(services)
  await pay(agent, real(1))
})

test('turning plans on and off and pricing one are audited once each, also after a run that was cut short', async () => {
  const { services } = server
  const eventsOf = async ({ api }) => {
    const { items } = await api.audit.list.query({ type: ['plan.enabled', 'plan.disabled', 'plan.price_changed'] })
    return items.reverse().map(({ actor, type, data }) => [actor.type, type, data.priceEur])
  }
  const older = await addOwner()
  await turnPlansOff(services)
  await services.db.plansOn.create({ data: { id: 1, since: server.clock.at } })
  await turnPlansOn(services)
  await turnPlansOn(services)
  const newer = await addOwner()
  for (const cents of [9900, 9900, null]) await setPrice(services, 'business', cents)
  await turnPlansOff(services)
  await turnPlansOff(services)

  const since = [
    ['operator', 'plan.price_changed', '99.00'],
    ['operator', 'plan.price_changed', null],
    ['operator', 'plan.disabled', undefined],
  ]
  expect(await eventsOf(older)).toEqual([['operator', 'plan.enabled', undefined], ...since])
  expect(await eventsOf(newer)).toEqual(since)
})

describe('with plans on', () => {
  beforeEach(() => turnPlansOn(server.services))

  test('the trial ends by the clock alone, and what the month has spent then counts', async () => {
    server.clock.aheadMs += DAY_MS
    const { agent, api } = await addCustomer()
    await setPrice(server.services, 'team', 4990)
    server.clock.aheadMs += 30 * DAY_MS - 1
    await pay(agent, dollars(60))
    expect(await api.plans.get.query()).toMatchObject({ name: 'team', priceEur: '49.90', month: { limitUsd: null } })

    server.clock.aheadMs += 1
    expect(await agent.authorize(real(1))).toMatchObject({
      reasons: LIMITED,
      message: expect.stringContaining('$60.00 used of $50.00'),
    })
    expect(await api.plans.get.query()).toMatchObject({
      name: 'free',
      priceEur: null,
      trialEndsAt: null,
      month: { usedUsd: '60.00', limitUsd: '50.00' },
    })
  })

  test("Free pays 50 USD to the micro-USD over a month's days, and starts again with the next", async () => {
    const { agent } = await addCustomer()
    await assign(agent, 'free')
    await pay(agent, costing(10_000))
    await pay(agent, dollars(20))
    expect(await agent.api.getBudget.query()).toMatchObject({
      effectiveCap: { remainingUsd: '30.00', scope: 'plan' },
      test: { effectiveCap: { scope: 'agent' } },
    })
    server.clock.aheadMs = endOfWindow(server.clock.at, 'month').getTime() - server.clock.at.getTime() - 1
    expect(await reasonsFor(agent, real(30e6 + 1))).toEqual(LIMITED)
    const last = await pay(agent, dollars(30))
    expect(await reasonsFor(agent, real(1))).toEqual(LIMITED)
    await pay(agent, costing(10_000))

    server.clock.aheadMs += 1
    await pay(agent, dollars(50))
    // What comes back belongs to the month that is over.
    await lapse(agent, last)
    expect(await reasonsFor(agent, real(1))).toEqual(LIMITED)
  })

  test('a payment that lapses makes room, and a replay takes none', async () => {
    const { agent } = await addCustomer()
    await assign(agent, 'free')
    const request = { ...dollars(50), idempotencyKey: 'the same purchase' }
    const id = await pay(agent, request)
    expect(await pay(agent, request)).toBe(id)
    await lapse(agent, id)
    await pay(agent, dollars(50))
  })

  test('agents that race on two servers share exactly the limit, and a linked person is not counted twice', async () => {
    const { agent, organizationId } = await addCustomer()
    const other = await addAgent(server, { organizationId, policy: POLICY, payees: [] })
    await (await addPerson([agent, other])).setCap(500_000_000n)
    await assign(agent, 'free')
    const replica = await server.addReplica()
    // They queue behind the lock, so that many are decided in one transaction.
    const release = await holdLock(server, agent)
    const racing = Array.from({ length: 40 }, (_, index) => {
      const racer = index % 2 ? agent : other
      const request = { ...dollars(2.5), url: `https://${SELLER_HOST}/${index}` }
      return racer.authorize(request, index % 4 < 2 ? racer.api : agentClient(replica.url, racer.key))
    })
    await new Promise((resolve) => setTimeout(resolve, 300))
    await release()
    const reasons = (await Promise.all(racing)).map((answer) => answer.reasons.join() || 'paid')
    expect(reasons.sort()).toEqual([...Array(20).fill('paid'), ...Array(20).fill('plan_limit_reached')])
  })

  test('cards, their increments, refunds and x402 draw on the one limit', async () => {
    const payer = await addRefunder(server, stripe, { livemode: true, policy: POLICY })
    payer.account.webhooks.timeoutMs = MINUTE_MS
    await knowPayee(payer.agent)
    await assign(payer.agent, 'free')
    const { id } = await payer.swipe(1000)
    const increase = (cents: number) =>
      payer.stripe.testHelpers.issuing.authorizations.increment(id, { increment_amount: cents })
    await pay(payer.agent, dollars(10))
    expect(await refunds.pay(payer, 1000)).toMatchObject({ outcome: 'allowed' })
    for (const rail of [cards, refunds]) expect(await rail.pay(payer, 2001)).toMatchObject({ reasons: LIMITED })
    expect([(await increase(2001)).amount, (await increase(2000)).amount]).toEqual([1000, 3000])
    expect(await reasonsFor(payer.agent, real(1))).toEqual(LIMITED)
  })

  test('a change of plan is in force at once and audited, and an approval does not lift the limit', async () => {
    const { agent, api } = await addCustomer({ stepUpUsd: '60' })
    const request = { ...dollars(60), idempotencyKey: 'approved' }
    await answerApproval(agent, await askApproval(agent, request), 'approve')
    await assign(agent, 'free')
    expect(await reasonsFor(agent, request)).toEqual(LIMITED)
    await assign(agent, 'business')
    await assign(agent, 'business')
    await pay(agent, request)
    const { items } = await api.audit.list.query({ type: 'plan.assigned' })
    expect(items.map(({ actor, data }) => [actor.type, data.name])).toEqual([
      ['operator', 'Business'],
      ['operator', 'Free'],
    ])
  })

  test('older events are hidden wherever events are shown, and a longer plan shows them again', async () => {
    const { agent, api } = await addCustomer()
    const id = await pay(agent)
    const type = 'payment.authorized'
    const counts = async () =>
      [
        (await api.audit.list.query({ type })).items,
        (await api.audit.list.query({ subjectId: id, from: '2001-01-01', cursor: '999' })).items,
        (await api.overview.get.query()).activity,
        (await api.payments.get.query({ id })).timeline,
      ].map((events) => events.filter((event) => event.type === type).length)
    const countsOnDay = (day: number) => ((server.clock.aheadMs = day * DAY_MS), counts())
    const [shown, hidden] = [Array(4).fill(1), Array(4).fill(0)]

    expect([await countsOnDay(30), await countsOnDay(31)]).toEqual([shown, hidden])
    await assign(agent, 'team')
    expect([await countsOnDay(365), await countsOnDay(366)]).toEqual([shown, hidden])
    await turnPlansOff(server.services)
    expect(await counts()).toEqual(shown)
  })

  test('on Free, notices for Slack are dropped and email goes on. An upgrade sends only what is new', async () => {
    const { agent, organizationId, deliver, posts, mails } = await channels.addListener(server)
    await assign(agent, 'free')
    await askApproval(agent)
    await deliver()
    const unsent = await server.services.db.unsentNotice.count({ where: { organizationId } })
    expect([posts().length, mails().length, unsent]).toEqual([0, 1, 0])

    await assign(agent, 'team')
    await askMandate(agent)
    await deliver()
    expect([posts().length, mails().length]).toEqual([1, 2])
  })

  test('on Free, Slack can be removed but not connected or tested', async () => {
    const { agent, api } = await addCustomer()
    const { url, posts } = channels.newWebhook()
    await api.notifications.setSlack.mutate({ url })
    await assign(agent, 'free')
    expect(await outcomeOf(api.notifications.test.mutate({ channel: 'slack' }))).toBe('not_in_plan')
    expect((await api.notifications.removeSlack.mutate()).slack).toBeNull()
    expect(await outcomeOf(api.notifications.setSlack.mutate({ url }))).toBe('not_in_plan')
    expect(posts()).toEqual([])
  })
})
