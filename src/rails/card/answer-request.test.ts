import { expect, test } from 'vitest'
import { MINUTE_MS } from '@/core/time'
import { freezeAgent } from '@/features/agents/freeze-agent'
import { linkCard, unlinkCard } from '@/features/cards/links'
import { decideMandate } from '@/ledger/mandates'
import { answerApproval, spentToday } from '@/testing/books'
import { challenge, offer } from '@/testing/challenges'
import { addAgent, OPERATOR } from '@/testing/factories'
import { addRule, addTeam, limit, moveAgent } from '@/testing/rules'
import { awaitDeferredWrites } from './deferred-writes'
import { type Cardholder, useCards } from './testing/cards'

const { server, passTime, addCardholder } = useCards()

/** Posts the last real-time request again as a new one, with changes that the stand-in has no helper for. */
async function askAnew({ webhooks }: Cardholder, change: (authorization) => void) {
  const event = structuredClone(webhooks.events.findLast(({ type }) => type === 'issuing_authorization.request'))
  event.id += 'b'
  event.data.object.id += 'b'
  change(event.data.object)
  return (await webhooks.deliver(event)).body
}

test('an approval names its payment, and a repeated event gets the same answer and reserves nothing', async () => {
  const { agent, swipe, webhooks, lastReply } = await addCardholder({ livemode: true })
  const merchant_data = { name: 'Caf\0é', network_id: 'm_1', country: 'FR' }
  expect(await swipe(1234, { merchant_data })).toMatchObject({ approved: true })
  const [payment] = await server.services.db.payment.findMany({ where: { agentId: agent.id } })
  expect(payment).toMatchObject({ amountMicros: 12_340_000n, money: 'real', payTo: 'm_1', resource: 'Caf\uFFFDé' })
  expect(lastReply()).toEqual({ approved: true, metadata: { budgetbrake_intent_id: payment.id } })
  expect((await webhooks.deliver(webhooks.events[0])).body).toEqual(lastReply())
  expect(await server.services.db.payment.findMany({ where: { agentId: agent.id } })).toEqual([payment])
})

test("x402 payments and cards that race on two servers never pass their team's cap together", async () => {
  const replica = await server.addReplica()
  const { agent, swipe, webhooks } = await addCardholder({ webhookOrigin: replica.url })
  // A busy machine may decline some for time, and Stripe must still hear which.
  webhooks.timeoutMs = 60_000
  const payer = await addAgent(server, { organizationId: agent.organizationId, policy: { dailyCapUsd: '100' } })
  const team = await addTeam(agent, 'research')
  for (const member of [agent, payer]) await moveAgent(member, team)
  await addRule(server, agent, team, limit({ maxUsd: '25.50' }))
  const paymentRequired = challenge([offer({ amount: '1000000' })])
  const pay = async () => (await payer.authorize({ paymentRequired })).decision === 'allow'
  const swipeOne = async () => (await swipe(100)).approved

  const raced = await Promise.all(Array.from({ length: 40 }, (_, turn) => (turn % 2 ? pay() : swipeOne())))
  await awaitDeferredWrites(replica.services)
  let allowed = raced.filter(Boolean).length
  while (allowed < 30 && (await pay())) allowed++
  expect([allowed, await swipeOne()]).toEqual([25, false])
  expect(Number(await spentToday(agent)) + Number(await spentToday(payer))).toBe(25)
})

test('a card without an agent is declined and audited, and so is the increment of one that was unlinked', async () => {
  const { agent, account, swipe, cardId, authorizations, lastReasons, audited } = await addCardholder()
  const { id: strayId } = account.addCard()
  await swipe(500, { card: strayId })
  expect(lastReasons()).toBe('card_not_linked')
  await awaitDeferredWrites(server.services)
  expect(await audited('payment.denied')).toMatchObject([
    { agentId: null, data: { cardId: strayId, amountUsd: '5.00' } },
  ])

  const { id } = await swipe(500)
  await agent.change((tx) => unlinkCard(tx, OPERATOR, { cardId }))
  await authorizations.increment(id, { increment_amount: 100 })
  expect([lastReasons(), await spentToday(agent)]).toEqual(['card_not_linked', '5.00'])
})

test('a card in another currency is declined, and so is a request that cannot be read', async () => {
  const holder = await addCardholder()
  await holder.swipe(100)
  const inEuros = await askAnew(holder, ({ pending_request }) => (pending_request.currency = 'eur'))
  expect(inEuros).toEqual({ approved: false, metadata: { budgetbrake_reasons: 'currency_not_supported' } })
  const negative = await askAnew(holder, ({ pending_request }) => (pending_request.amount = -1))
  expect(negative).toEqual({ approved: false, metadata: { budgetbrake_reasons: 'invalid_request' } })
  expect(await spentToday(holder.agent)).toBe('1.00')
})

test('a card check is judged, reserves nothing, and approves no money that follows it', async () => {
  const holder = await addCardholder({ policy: { dailyCapUsd: '1', velocity: { maxPayments: 1 } } })
  const { agent, webhooks, transactions } = holder
  const { id } = await holder.swipe(100)
  const check = () => askAnew(holder, ({ pending_request }) => (pending_request.amount = 0))
  expect(await check()).toEqual({ approved: true, metadata: {} })
  expect([await holder.payments(), (await holder.audited('card.checked')).length]).toEqual([['authorized 1.00'], 1])

  webhooks.holding = true
  await transactions.createForceCapture({ card: holder.cardId, amount: 700 })
  const [capture] = webhooks.take()
  capture.data.object.authorization = `${id}b`
  await webhooks.deliver(capture)
  expect(await holder.payments()).toEqual(['authorized 1.00', 'settled 7.00, 7.00 unapproved'])

  await addRule(server, agent, 'agent', { name: 'none', when: { methods: ['stripe.card'] }, then: { action: 'deny' } })
  await holder.swipe(100)
  expect((await check()).metadata.budgetbrake_reasons).toBe('frozen,rule_denied')
})

test('a fuel pump is told the most that fits, which stays reserved while Stripe shows only its token', async () => {
  const { agent, swipe, webhooks, lastReply } = await addCardholder({ policy: { dailyCapUsd: '60' } })
  const merchant_data = { category: 'automated_fuel_dispensers' }
  expect(await swipe(100, { merchant_data })).toMatchObject({ approved: false })
  webhooks.holding = true
  expect(await swipe(100, { merchant_data, is_amount_controllable: true })).toMatchObject({ amount: 6000 })
  expect(lastReply()).toMatchObject({ approved: true, amount: 6000 })
  const [created] = webhooks.take()
  const showing = (amount: number) =>
    webhooks.deliver({ ...created, data: { object: { ...created.data.object, amount } } })
  await showing(100)
  expect(await spentToday(agent)).toBe('60.00')
  for (const amount of [4500, 100]) await showing(amount)
  expect(await spentToday(agent)).toBe('45.00')
  // A pump that names its price is held for that.
  expect(await swipe(1500, { merchant_data })).toMatchObject({ approved: true, amount: 1500 })
})

test('an increment is judged with what Stripe approved without us, even before its event', async () => {
  const { swipe, webhooks, authorizations, lastReasons, payments } = await addCardholder({
    policy: { dailyCapUsd: '50' },
  })
  Object.assign(webhooks, { holding: true, asksInRealTime: false })
  const { id } = await swipe(4000)
  webhooks.asksInRealTime = true
  await authorizations.increment(id, { increment_amount: 1100 })
  expect(lastReasons()).toBe('daily_cap_exceeded')
  await authorizations.increment(id, { increment_amount: 1000 })
  expect(await payments()).toEqual(['authorized 50.00, 40.00 unapproved'])
})

test("an increment meets the threshold and a rule's amount by its total, and a freeze stops it", async () => {
  const { agent, swipe, authorizations, lastReasons } = await addCardholder({ policy: { stepUpUsd: '20' } })
  await addRule(server, agent, 'org', { name: 'no-large', when: { minUsd: '25' }, then: { action: 'deny' } })
  const { id } = await swipe(1500)
  const increase = (cents: number) => authorizations.increment(id, { increment_amount: cents }).then(lastReasons)
  expect([await increase(1000), await increase(500), await increase(100)]).toEqual([
    'rule_denied',
    'approval_required',
    undefined,
  ])
  await agent.change((tx) => freezeAgent(tx, OPERATOR, agent))
  expect([await increase(100), await spentToday(agent)]).toEqual(['frozen', '16.00'])
})

test('once approved, one try on that card at that merchant passes, for at most that amount and ten minutes', async () => {
  const { agent, account, swipe, webhooks, lastReply } = await addCardholder({ policy: { stepUpUsd: '5' } })
  const { id: card } = account.addCard()
  await agent.change((tx) => linkCard(tx, OPERATOR, { cardId: card, agentId: agent.id }))
  async function getApproval() {
    await swipe(2000)
    const { budgetbrake_reasons, budgetbrake_approval_id } = lastReply().metadata
    expect(budgetbrake_reasons).toBe('approval_required')
    expect((await webhooks.deliver(webhooks.events.at(-2))).body).toEqual(lastReply())
    await answerApproval(agent, budgetbrake_approval_id, 'approve')
  }
  await getApproval()
  passTime(10 * MINUTE_MS)
  await getApproval()
  passTime(9 * MINUTE_MS)
  expect((await swipe(2000, { merchant_data: { network_id: 'another' } })).approved).toBe(false)
  expect((await swipe(2000, { card })).approved).toBe(false)
  expect((await swipe(2001)).approved).toBe(false)
  const tries = await Promise.all([swipe(2000), swipe(2000), swipe(2000)])
  expect([tries.filter(({ approved }) => approved).length, await spentToday(agent)]).toEqual([1, '20.00'])
})

test('a mandate covers cards by category and country', async () => {
  const { agent, swipe, lastReasons } = await addCardholder({ policy: { stepUpUsd: '5' } })
  const { mandateId } = await agent.api.requestMandate.mutate({
    purpose: 'A trip',
    methods: ['stripe.card'],
    maxUsd: '50',
    durationMinutes: 60,
    merchantCategories: ['hotels_motels_and_resorts', '4121'],
    merchantCountries: ['ES'],
  })
  await agent.change((tx) => decideMandate(tx, { id: mandateId, decision: 'approve' }, OPERATOR))
  const reasons = []
  for (const [category, country] of [
    ['hotels_motels_and_resorts', 'US'],
    ['betting_casino_gambling', 'ES'],
    ['hotels_motels_and_resorts', 'ES'],
    ['taxicabs_limousines', 'ES'],
    ['taxicabs_limousines', 'ES'],
  ]) {
    await swipe(2000, { merchant_data: { category, country } })
    reasons.push(lastReasons())
  }
  expect(reasons).toEqual(['approval_required', 'approval_required', undefined, undefined, 'approval_required'])
  expect(await agent.api.getMandateStatus.query({ mandateId })).toMatchObject({ spentUsd: '40.00', usedPayments: 2 })
})
