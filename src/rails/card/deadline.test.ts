import { once } from 'node:events'
import { request } from 'node:http'
import { json } from 'node:stream/consumers'
import { expect, onTestFinished, test, vi } from 'vitest'
import { connectStripe } from '@/features/stripe/connect-stripe'
import { setWebhook } from '@/features/webhook/router'
import { listen } from '@/sandbox/listen'
import { holdLock, spentToday } from '@/testing/books'
import { OPERATOR } from '@/testing/factories'
import { awaitDeferredWrites } from './deferred-writes'
import { type Cardholder, useCards } from './testing/cards'
import { addRelayedReplica } from './testing/database-relay'

const { server, addCardholder } = useCards({ BUDGETBRAKE_ALLOWED_HOSTS: '127.0.0.1:*' })

const TIMED_OUT = { approved: false, metadata: { budgetbrake_reasons: 'decision_timeout' } }

/** Stripe would approve if we were late, and its events are held back, so that only we can end a reservation. */
async function expectDeclineInTime({ webhooks, swipe, lastReply }: Cardholder) {
  Object.assign(webhooks, { holding: true, fallback: 'approve' })
  expect((await swipe(1000)).request_history).toMatchObject([{ approved: false, reason: 'webhook_declined' }])
  expect(lastReply()).toEqual(TIMED_OUT)
}

async function expectNothingReserved({ agent, audited }: Cardholder, { services } = server) {
  await awaitDeferredWrites(services)
  expect(await spentToday(agent)).toBe('0.00')
  expect(await audited('payment.denied')).toMatchObject([{ data: { reasons: ['decision_timeout'] } }])
}

async function askServiceThat(holder: Cardholder, answer: Parameters<typeof listen>[0]) {
  const service = await listen(answer)
  onTestFinished(service.stop)
  const webhook = { url: new URL(service.url), mode: 'enforce', timeoutMs: 5000 }
  await holder.agent.change((tx) => setWebhook(tx, server.services.settings, OPERATOR, webhook))
}

test("with the organization's lock held, a card is declined in time, and nothing stays reserved", async () => {
  const holder = await addCardholder()
  const release = await holdLock(server, holder.agent)
  await expectDeclineInTime(holder).finally(release)
  await expectNothingReserved(holder)
})

test.each(['knows', 'has never read'])(
  'with the database paused, a server that %s the secrets declines in time',
  async (how) => {
    const replica = await addRelayedReplica(server)
    const holder = await addCardholder({ webhookOrigin: replica.url })
    if (how === 'knows') await holder.transactions.createUnlinkedRefund({ card: holder.cardId, amount: 1 })
    replica.pause()
    await expectDeclineInTime(holder).finally(replica.resume)
    await expectNothingReserved(holder, replica)
  },
)

test('with the database paused, a wrong secret is refused, and a removed one gets a decline that changes nothing', async () => {
  const replica = await addRelayedReplica(server)
  const holder = await addCardholder({ webhookOrigin: replica.url })
  const { agent, account, webhooks } = holder
  await holder.transactions.createUnlinkedRefund({ card: holder.cardId, amount: 1 })
  const secrets = { apiKey: account.restrictedKey, webhookSecrets: [webhooks.ordinarySecret] }
  await agent.change((tx) => connectStripe(tx, server.services.settings, OPERATOR, secrets))
  replica.pause()
  await expectDeclineInTime(holder)
  account.data.realTimeSecret = 'whsec_wrong'
  await holder.swipe(1000).finally(replica.resume)
  expect(webhooks.answers.at(-1).status).toBe(400)
  await awaitDeferredWrites(replica.services)
  expect(await server.services.db.cardRecord.count({ where: { agentId: agent.id } })).toBe(0)
})

test('a reservation whose commit was not heard of is declined, and then released', async () => {
  const replica = await addRelayedReplica(server)
  const holder = await addCardholder({ webhookOrigin: replica.url })
  // Warms the replica, which must reach its commit before the deadline.
  await holder.transactions.createUnlinkedRefund({ card: holder.cardId, amount: 1 })
  replica.loseNextCommitReply()
  await expectDeclineInTime(holder)
  await expectNothingReserved(holder, replica)
  expect(await holder.payments()).toEqual(['failed 10.00'])
})

test('with the decision webhook hanging, a card is declined in time, and nothing stays reserved', async () => {
  const holder = await addCardholder()
  await askServiceThat(holder, () => undefined)
  await expectDeclineInTime(holder)
  await expectNothingReserved(holder)
})

test('a decision webhook that answers in time decides', async () => {
  const holder = await addCardholder()
  const decisions = ['allow', 'deny', 'hold']
  await askServiceThat(holder, (_, response) => response.end(JSON.stringify({ decision: decisions.shift() })))
  const reasons = []
  while (reasons.length < 3) reasons.push(await holder.swipe(1000).then(holder.lastReasons))
  expect(reasons).toEqual([undefined, 'decision_webhook_denied', 'approval_required'])
  expect(await spentToday(holder.agent)).toBe('10.00')
})

test('a body that is late gets a decline, and is still booked if it turns out to be a capture', async () => {
  const { webhooks, transactions, cardId, payments } = await addCardholder()
  webhooks.holding = true
  await transactions.createForceCapture({ card: cardId, amount: 300 })
  const body = JSON.stringify(webhooks.take()[0])
  const headers = { 'stripe-signature': webhooks.sign(body), 'content-length': body.length }
  const sending = request(webhooks.url, { method: 'POST', headers })
  sending.write(body.slice(0, 10))
  const [response] = await once(sending, 'response')
  sending.end(body.slice(10))
  expect([response.statusCode, await json(response)]).toEqual([200, TIMED_OUT])
  await expect.poll(payments).toEqual(['settled 3.00, 3.00 unapproved'])
})

test('a forged body that is held back past the deadline is still not parsed', async () => {
  const { webhooks } = await addCardholder()
  const [body, url] = ['['.repeat(1000), `${server.url}/api/webhooks/stripe/org_made_up`]
  const headers = { 'stripe-signature': webhooks.sign(body) }
  // Opens a connection to the database, which the check's short grace does not allow for.
  await (await fetch(url, { method: 'POST', headers, body })).text()
  const [parse, read] = [vi.spyOn(JSON, 'parse'), vi.spyOn(server.services.ledger, 'readUrgently')]
  const sending = request(url, { method: 'POST', headers: { ...headers, 'content-length': body.length } })
  sending.write(body.slice(0, 10))
  await once(sending, 'response')
  sending.end(body.slice(10))
  await expect.poll(() => read.mock.settledResults.filter(({ type }) => type === 'fulfilled')).toHaveLength(1)
  expect(parse).not.toHaveBeenCalledWith(body)
})
