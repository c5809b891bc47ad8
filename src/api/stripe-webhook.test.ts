import { expect, test } from 'vitest'
import { MAX_API_REQUEST_BYTES } from '@/core/limits'
import { toUnixSeconds } from '@/core/time'
import { connectStripe } from '@/features/stripe/connect-stripe'
import { awaitDeferredWrites } from '@/rails/card/deferred-writes'
import { useCards } from '@/rails/card/testing/cards'
import { spentToday } from '@/testing/books'
import { OPERATOR } from '@/testing/factories'

const { server, addCardholder } = useCards()

async function post(url: string, body: BodyInit, signature?: string) {
  const headers = signature === undefined ? {} : { 'stripe-signature': signature }
  const response = await fetch(url, { method: 'POST', body, headers, duplex: 'half' })
  await response.arrayBuffer()
  return response.status
}

test.each(['a request', 'a capture'])('%s that is not well signed, or too large, changes nothing', async (kind) => {
  const [{ agent, account, webhooks, swipe, transactions, cardId }, other] = [
    await addCardholder(),
    await addCardholder(),
  ]
  const { url } = webhooks
  // Stripe makes the event, and nobody receives it.
  webhooks.url = `${server.url}/api/webhooks/stripe/org_unknown`
  await (kind === 'a request' ? swipe(100) : transactions.createForceCapture({ card: cardId, amount: 100 }))
  const body = JSON.stringify(webhooks.events[0])
  const removed = webhooks.realTimeSecret
  const unused = JSON.stringify({ ...webhooks.events[0], type: 'customer.created' })
  expect(await post(url, unused, webhooks.sign(unused, { secret: removed }))).toBe(200)
  const secrets = { apiKey: account.restrictedKey, webhookSecrets: ['whsec_another', webhooks.ordinarySecret] }
  await agent.change((tx) => connectStripe(tx, server.services.settings, OPERATOR, secrets))
  const { db } = server.services
  const books = () => Promise.all([db.ledger.findMany({ orderBy: { organizationId: 'asc' } }), db.cardRecord.count()])
  const before = await books()

  const now = toUnixSeconds(new Date())
  const future = webhooks.sign(body, { timestamp: now + 3600 })
  for (const signature of [
    undefined,
    'nonsense',
    `t=${now},v1=${'0'.repeat(64)}`,
    webhooks.sign(`${body} `),
    webhooks.sign(body, { timestamp: now - 301 }),
    future,
    `t=${now},${future}`,
    webhooks.sign(body, { secret: removed }),
    other.webhooks.sign(body),
  ])
    expect(await post(url, body, signature), signature).toBe(400)
  for (const address of [other.webhooks.url, webhooks.url])
    expect(await post(address, body, webhooks.sign(body))).toBe(400)
  for (const text of ['', '{', '[]']) expect(await post(url, text, webhooks.sign(text))).toBe(400)
  const large = body.padEnd(MAX_API_REQUEST_BYTES + 1)
  for (const sent of [large, new Blob([large]).stream()]) expect(await post(url, sent, webhooks.sign(large))).toBe(413)
  expect((await fetch(url)).status).toBe(405)
  await awaitDeferredWrites(server.services)
  expect(await books()).toEqual(before)

  const largest = body.padEnd(MAX_API_REQUEST_BYTES)
  expect([await post(url, largest, webhooks.sign(largest)), await spentToday(agent)]).toEqual([200, '1.00'])
})
