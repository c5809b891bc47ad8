import { setTimeout as sleep } from 'node:timers/promises'
import { Hono } from 'hono'
import Stripe from 'stripe'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { HOUR_MS } from '@/core/time'
import { stripeClient } from '@/rails/stripe/client'
import { serveApp } from '../listen'
import { startStripe, type StripeStandIn } from './stand-in'

let standIn: StripeStandIn
beforeAll(async () => {
  standIn = await startStripe()
})
afterAll(() => standIn.stop())

const clientOf = (apiKey: string) => stripeClient({ stripeOrigin: standIn.url }, { apiKey })
const VERSION = { 'stripe-version': Stripe.API_VERSION }

/** An account whose endpoints check signatures, and answer requests with `answer`. */
async function addAccount(answer = async () => Response.json({ approved: true }, { headers: VERSION })) {
  const account = standIn.addAccount()
  const { webhooks } = account
  const received = []
  const app = new Hono().post('/', async ({ req }) => {
    const body = await req.text()
    const isRequest = JSON.parse(body).type === 'issuing_authorization.request'
    const secret = isRequest ? webhooks.realTimeSecret : webhooks.ordinarySecret
    received.push(Stripe.webhooks.constructEvent(body, req.header('stripe-signature'), secret))
    return isRequest ? answer() : new Response()
  })
  const receiver = await serveApp(app)
  onTestFinished(receiver.stop)
  webhooks.url = receiver.url
  const stripe = await clientOf(account.secretKey)
  const card = account.addCard().id
  const { authorizations, transactions } = stripe.testHelpers.issuing
  const swipe = (amount: number, params = {}) => authorizations.create({ card, amount, ...params })
  return { account, webhooks, stripe, card, authorizations, transactions, received, swipe }
}

test('a card is asked about, incremented, captured and refunded, with a signed event for each', async () => {
  const { swipe, authorizations, transactions, received } = await addAccount()
  const { id } = await swipe(1000, { merchant_amount: 900, merchant_currency: 'eur' })
  expect(await authorizations.increment(id, { increment_amount: 500 })).toMatchObject({
    amount: 1500,
    merchant_amount: 1350,
  })
  expect(await authorizations.reverse(id, { reverse_amount: 100 })).toMatchObject({ amount: 1400, status: 'pending' })
  const captured = await authorizations.capture(id)
  expect(captured).toMatchObject({ status: 'closed', transactions: [{ amount: -1400, authorization: id }] })
  expect(await transactions.refund(captured.transactions[0].id)).toMatchObject({ type: 'refund', amount: 1400 })

  expect(received.map(({ type }) => type.replace('issuing_', '')).join(' ')).toBe(
    'authorization.request authorization.created authorization.request authorization.updated authorization.updated ' +
      'transaction.created authorization.updated transaction.created',
  )
  expect(received[0].data.object).toMatchObject({ amount: 0, approved: false, pending_request: { amount: 1000 } })
  expect(received[2].data.object).toMatchObject({ amount: 1000, pending_request: { amount: 500 } })
})

test('the fallback decides where the answer is late, or lacks its version', async () => {
  const slow = await addAccount(() => sleep(500, Response.json({ approved: false }, { headers: VERSION })))
  Object.assign(slow.webhooks, { timeoutMs: 20, fallback: 'approve' })
  expect((await slow.swipe(100)).request_history).toMatchObject([{ approved: true, reason: 'webhook_timeout' }])
  const bad = await addAccount(async () => Response.json({ approved: true }))
  expect(await bad.swipe(100)).toMatchObject({
    status: 'closed',
    amount: 100,
    request_history: [{ reason: 'webhook_error' }],
  })
})

test('a fuel pump holds $100, or the amount named where it may be named', async () => {
  const { swipe } = await addAccount(async () => Response.json({ approved: true, amount: 4000 }, { headers: VERSION }))
  const pump = { merchant_data: { category: 'automated_fuel_dispensers' } }
  expect((await swipe(100, pump)).amount).toBe(10_000)
  expect((await swipe(100, { ...pump, is_amount_controllable: true })).amount).toBe(4000)
})

test('events can be held back, and lists page from the newest', async () => {
  const { stripe, webhooks, transactions, card, received } = await addAccount()
  webhooks.holding = true
  for (const amount of [1, 2, 3]) await transactions.createForceCapture({ card, amount })
  expect(received).toEqual([])
  for (const event of webhooks.take().reverse()) await webhooks.deliver(event)
  expect(received.map(({ data }) => data.object.amount)).toEqual([-3, -2, -1])
  const listed = await stripe.issuing.transactions.list({ card, limit: 2 }).autoPagingToArray({ limit: 10 })
  expect(listed.map(({ amount }) => amount)).toEqual([-3, -2, -1])
  expect((await stripe.issuing.transactions.list({ card: 'ic_other' })).data).toEqual([])
})

test('an idempotency key replays its answer, a 500 too, and is forgotten after a day', async () => {
  const { account, stripe } = await addAccount()
  const { id: charge } = account.addCharge({ amount: 1000 })
  const refund = (amount = 100) => stripe.refunds.create({ charge, amount }, { idempotencyKey: 'key' })
  account.faults.push({ on: 'POST /v1/refunds', status: 429 }, { on: 'POST /v1/refunds', status: 500, effect: 'later' })
  for (const statusCode of [429, 500, 500]) await expect(refund()).rejects.toMatchObject({ statusCode })
  await expect(refund(200)).rejects.toMatchObject({ rawType: 'idempotency_error' })
  expect(account.refunds.all).toEqual([])
  await account.refunds.repair()

  standIn.clock.aheadMs += 25 * HOUR_MS
  const { id } = await refund()
  expect((await refund()).id).toBe(id)
  expect((await stripe.charges.retrieve(charge)).amount_refunded).toBe(200)
  await account.refunds.setStatus(id, 'failed')
  expect((await stripe.charges.retrieve(charge)).amount_refunded).toBe(100)
})

test('a key sees its own account, as far as its permissions go', async () => {
  const [{ account, card }, other] = [await addAccount(), await addAccount()]
  const restricted = await clientOf(account.issueKey(['issuing_card_read']))
  expect((await restricted.issuing.cards.retrieve(card)).id).toBe(card)
  await expect(restricted.refunds.list()).rejects.toMatchObject({ statusCode: 403 })
  await expect(other.stripe.issuing.cards.retrieve(card)).rejects.toMatchObject({ code: 'resource_missing' })
  await expect((await clientOf('rk_test_unknown')).refunds.list()).rejects.toMatchObject({ statusCode: 401 })
})
