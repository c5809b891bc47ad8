import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { HOUR_MS } from '@/core/time'
import { setPolicy } from '@/features/agents/set-policy'
import { outcomeOf } from '@/features/testing/dashboard'
import { answerApproval, holdLock, spentToday, useTestServer } from '@/testing/books'
import { addAgent, OPERATOR } from '@/testing/factories'
import { useStripe } from '@/testing/stripe'
import { policySchema } from '../policy'
import { addRefunder, CREATE_REFUND, LIST_REFUNDS } from '../testing/refunder'

const server = useTestServer()
const standIn = useStripe(server)
const enter = (policy = {}, options = {}) => addRefunder(server, standIn, { policy, ...options })

test("refunds what is left, under our payment's id, whether the charge or its PaymentIntent is named", async () => {
  const { agent, account, stripe, charge, refund, refunded } = await enter()
  await stripe.refunds.create({ charge: charge.id, amount: 2500 })
  const request = { idempotencyKey: 'key', reason: 'duplicate' }
  const { intentId, ...made } = await refund({ ...request, charge: undefined, paymentIntent: charge.payment_intent })
  expect(made).toMatchObject({ amountUsd: '75.00', charge: charge.id, refundStatus: 'succeeded', replayed: false })
  expect(account.refunds.all[1]).toMatchObject({
    id: made.refundId,
    reason: 'duplicate',
    metadata: { budgetbrake_payment: intentId },
  })
  expect(account.requests.at(-1).idempotencyKey).toBe(intentId)
  expect(await refund(request)).toMatchObject({ intentId, refundId: made.refundId, replayed: true })
  expect(await refund({ ...request, amountUsd: '1' })).toMatchObject({ error: 'idempotency_key_reused' })
  expect(await refund()).toMatchObject({ reasons: ['invalid_amount'], message: 'The charge has $0.00 left to refund.' })
  expect([refunded(), await spentToday(agent)]).toEqual([[2500, 7500], '75.00'])
})

test('splitting gains nothing, whoever refunded the other parts', async () => {
  const { account, stripe, charge, refund, refunded } = await enter({ maxUsdPerTx: '50', stepUpUsd: '40' })
  await account.refunds.setStatus((await stripe.refunds.create({ charge: charge.id, amount: 4000 })).id, 'failed')
  await stripe.refunds.create({ charge: charge.id, amount: 1000 })
  expect((await refund({ amountUsd: '20' })).decision).toBe('allow')
  expect((await refund({ amountUsd: '20.01' })).reasons).toEqual(['amount_exceeds_per_transaction'])
  expect((await refund({ amountUsd: '10' })).reasons).toEqual(['threshold'])
  expect((await refund({ amountUsd: '9.99' })).decision).toBe('allow')
  expect(refunded()).toEqual([4000, 1000, 2000, 999])
})

test('a denied refund stays denied for an hour under a higher threshold, however it is asked for', async () => {
  const { agent, refund, refunded } = await enter({ stepUpUsd: '10' })
  await answerApproval(agent, (await refund({ amountUsd: '40' })).approvalId, 'deny')
  const policy = policySchema.parse({ ...agent.policy, stepUpUsd: null })
  await agent.change((tx) => setPolicy(tx, OPERATOR, { id: agent.id, policy }))
  const errors = []
  for (const amountUsd of ['40', '40.01', undefined, '25', '15']) errors.push((await refund({ amountUsd })).error)
  expect(errors).toEqual(['approval_denied', 'approval_denied', 'approval_denied', undefined, 'approval_denied'])
  server.clock.aheadMs += HOUR_MS
  await refund({ amountUsd: '40' })
  expect(refunded()).toEqual([2500, 4000])
})

test('parts of a denied refund that are asked for at once do not add up to it', async () => {
  const { agent, account, refund, refunded } = await enter({ stepUpUsd: '10' })
  await answerApproval(agent, (await refund({ amountUsd: '40' })).approvalId, 'deny')
  const policy = policySchema.parse({ ...agent.policy, stepUpUsd: null })
  await agent.change((tx) => setPolicy(tx, OPERATOR, { id: agent.id, policy }))
  // They all read the charge, and then wait for the ledger's lock together.
  let waiting = 0
  let go: () => void
  const together = new Promise<void>((resolve) => (go = resolve))
  account.faults.push({ on: LIST_REFUNDS, times: 4, before: () => (waiting++, together) })
  const asked = Promise.all([1, 2, 3, 4].map(() => refund({ amountUsd: '20' })))
  await expect.poll(() => waiting).toBe(4)
  const release = await holdLock(server, agent)
  go()
  await sleep(500).finally(release)
  const answers = await asked
  expect(answers.flatMap(({ error }) => error ?? [])).toEqual(Array(3).fill('approval_denied'))
  expect(refunded()).toEqual([2000])
})

test('a refund that a person approved is made, though they denied a smaller one', async () => {
  const { agent, refund, refunded } = await enter({ stepUpUsd: '10' })
  const large = { amountUsd: '30', idempotencyKey: 'large' }
  const [small, { approvalId }] = [await refund({ amountUsd: '20' }), await refund(large)]
  await answerApproval(agent, small.approvalId, 'deny')
  await answerApproval(agent, approvalId, 'approve')
  expect((await refund({ amountUsd: '30' })).error).toBe('approval_denied')
  expect([(await refund(large)).decision, (await refund(large)).replayed, refunded()]).toEqual(['allow', true, [3000]])
})

test('splitting gains nothing between two agents at once', async () => {
  const one = await enter({ maxUsdPerTx: '30' })
  const other = await enter({ maxUsdPerTx: '30' }, { organizationId: one.agent.organizationId, account: one.account })
  await Promise.all(
    Array.from({ length: 8 }, (_, index) => one.refund({ amountUsd: '10' }, (index % 2 ? one : other).agent.api)),
  )
  expect(one.refunded()).toEqual([1000, 1000, 1000])
})

test('counts the refunds of others past the first page', async () => {
  const { account, charge, refund } = await enter({ maxUsdPerTx: '2' })
  account.webhooks.holding = true
  for (let count = 0; count < 101; count++) account.refunds.create({ charge: charge.id, amount: 1, metadata: {} })
  expect((await refund({ amountUsd: '1' })).reasons).toEqual(['amount_exceeds_per_transaction'])
})

test('an agent without the method learns nothing of a charge', async () => {
  const { account, refund } = await enter({ methods: ['x402.exact'] })
  const [real, madeUp] = [
    await refund({ idempotencyKey: 'a' }),
    await refund({ idempotencyKey: 'a', charge: 'ch_none' }),
  ]
  expect([real, real.reasons, account.requests]).toEqual([madeUp, ['method_not_allowed'], []])
})

test("judges Stripe's facts: the currency, the amount, and a charge without a customer", async () => {
  const { account, refund, refunded } = await enter()
  const charge = (facts: object) => ({ charge: account.addCharge({ amount: 500, ...facts }).id })
  expect((await refund(charge({ currency: 'jpy' }))).reasons).toEqual(['currency_not_supported'])
  expect((await refund({ ...charge({}), amountUsd: '5.01' })).reasons).toEqual(['invalid_amount'])
  expect((await refund(charge({ customer: null }))).decision).toBe('allow')
  expect(refunded()).toEqual([500])
})

test('reserves nothing for bad input, an unknown charge, or a Stripe that cannot be read', async () => {
  const { agent, account, refund, statuses } = await enter()
  const bad = [
    { amountUsd: '1.005' },
    { amountUsd: 0 },
    { amount: 5 },
    { paymentIntent: 'pi_1' },
    { charge: undefined },
    { reason: 'fraudulent' },
  ]
  for (const input of bad) expect(await outcomeOf(refund(input))).toBe('invalid_request')
  expect(await outcomeOf(refund({ charge: 'ch_none' }))).toBe('charge_not_found')
  account.faults.push({ on: LIST_REFUNDS, status: 500, body: {} })
  expect(await outcomeOf(refund())).toBe('stripe_unavailable')
  expect(await outcomeOf(refund({}, (await addAgent(server, { policy: agent.policy })).api))).toBe(
    'stripe_not_connected',
  )
  expect(await statuses()).toEqual([])
})

test('gives the budget back when Stripe refuses', async () => {
  const { agent, account, refund, refunded } = await enter()
  const disputed = { charge: account.addCharge({ amount: 500, disputed: true }).id, idempotencyKey: 'key' }
  expect(await refund(disputed)).toMatchObject({
    error: 'refund_failed',
    message: expect.stringContaining('charge_disputed'),
  })
  expect((await refund(disputed)).error).toBe('payment_expired')
  account.faults.push({ on: CREATE_REFUND, status: 403 })
  expect((await refund()).error).toBe('refund_failed')
  expect([refunded(), await spentToday(agent)]).toEqual([[], '0.00'])
})

test("an agent's budget and mandates are in the money of its Stripe account", async () => {
  const { agent, refund } = await enter({ methods: ['stripe.refund'] }, { livemode: true })
  await refund({ amountUsd: '3' })
  expect(await agent.api.getBudget.query()).toMatchObject({ money: 'real', spentTodayUsd: '3.00' })
  const task = { purpose: 'Refunds', methods: ['stripe.refund'], maxUsd: '5', durationMinutes: 5 }
  expect((await agent.api.requestMandate.mutate(task)).money).toBe('real')
})
