import { readdirSync, rmSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { loadPayments, settlePayment } from '@/ledger/close-payment'
import { offer, OTHER_PAY_TO } from '@/testing/challenges'
import { closeClient } from './client'
import { encode, type Sale, sellHonestly, startShop } from './testing/shop'
import { addBuyer, startRelay, useWorld } from './testing/world'

const world = useWorld()

async function setUp() {
  const [shop, relay] = await Promise.all([startShop(world), startRelay(world)])
  const buyer = await addBuyer(world, [shop])
  const signatures = () => new Set(shop.sales.map(({ payment }) => payment.payload.signature)).size
  return { shop, url: shop.url, relay, buyer, signatures, ...buyer.connect(relay) }
}

async function takeAndHangUp({ settle, response }: Sale) {
  await settle()
  response.destroy()
}

describe('a key', () => {
  it('gives the response again, to concurrent repeats too, and for its own request only', async () => {
    const { shop, url, buyer, buy } = await setUp()
    const input = { url, idempotencyKey: 'order-1' }
    const results = await Promise.all([buy(input), buy(input), buy(input)])
    expect(results).toEqual([false, true, true].map((replayed) => ({ ...results[0], body: 'the goods', replayed })))
    expect(await buy({ ...input, headers: { a: 'b' } })).toMatchObject({ error: 'idempotency_key_reused' })
    expect(await buyer.connect().buy(input)).toMatchObject({ error: 'already_paid' })
    expect([shop.sales.length, await buyer.spent()]).toEqual([1, 10_000n])
  })

  it('does not name a file that is gone', async () => {
    const { shop, url, buy } = await setUp()
    shop.sell = ({ response }) => response.end(Buffer.from([0]))
    rmSync(String((await buy({ url, idempotencyKey: 'order-1' })).bodyFile))
    expect(await buy({ url, idempotencyKey: 'order-1' })).toMatchObject({ error: 'already_paid' })
  })

  it('is already paid when the seller refuses a replay that has settled', async () => {
    const { shop, url, buyer, buy } = await setUp()
    shop.sell = takeAndHangUp
    const { intentId, idempotencyKey } = await buy({ url })
    const retry = { url, idempotencyKey: String(idempotencyKey) }
    shop.sell = sellHonestly
    expect(await buy(retry)).toMatchObject({ error: 'payment_rejected', reason: expect.stringContaining('nonce') })
    await buyer.change(async ({ books }) => {
      const [payment] = await loadPayments(books, [String(intentId)])
      settlePayment(books, payment!, { transaction: `0x${'1'.repeat(64)}`, blockNumber: 1n, settledAt: books.now })
    })
    expect(await buy(retry)).toMatchObject({ error: 'already_paid', intentId })
    expect(await buyer.spent()).toBe(10_000n)
  })

  it('that the client made does not get round a payment in doubt when it is passed back', async () => {
    const { shop, url, relay, buy, signatures } = await setUp()
    shop.sell = takeAndHangUp
    const first = await buy({ url })
    relay.down.add('authorize')
    const { idempotencyKey } = await buy({ url })
    relay.down.clear()
    expect(await buy({ url, idempotencyKey: String(idempotencyKey) })).toMatchObject({
      idempotencyKey: first.idempotencyKey,
    })
    expect(signatures()).toBe(1)
  })

  it("of the caller's own is a separate purchase, however it starts", async () => {
    const { shop, url, buy } = await setUp()
    shop.sell = takeAndHangUp
    await buy({ url, idempotencyKey: 'auto_1' })
    shop.sell = sellHonestly
    expect(await buy({ url, idempotencyKey: 'auto_2' })).toMatchObject({ status: 'paid', replayed: false })
  })
})

describe('a retry without its key', () => {
  it.each([
    ['payment_outcome_unknown', ({ response }: Sale) => response.destroy()],
    ['payment_outcome_unknown', () => undefined, 3],
    ['payment_rejected', ({ response }: Sale) => response.writeHead(402, { 'payment-required': encode({}) }).end()],
    [undefined, ({ response }: Sale) => response.writeHead(500).end()],
  ])('sends the same authorization after %s (%#)', async (error, sell, timeoutSeconds = 60) => {
    const { shop, url, buyer, buy, signatures } = await setUp()
    shop.sell = sell
    const first = await buy({ url, timeoutSeconds })
    expect(first.error).toBe(error)
    shop.sell = sellHonestly
    expect(await buy({ url })).toMatchObject({ status: 'paid', replayed: true, idempotencyKey: first.idempotencyKey })
    expect([shop.sales.length, signatures(), await buyer.spent()]).toEqual([2, 1, 10_000n])
  })

  it('pays again only on purpose, or after a delivery', async () => {
    const { shop, url, buyer, buy } = await setUp()
    shop.sell = takeAndHangUp
    await buy({ url })
    shop.sell = sellHonestly
    expect(await buy({ url, payAgain: true })).toMatchObject({ status: 'paid', replayed: false })
    expect(await buy({ url })).toMatchObject({ status: 'paid', replayed: false })
    expect(await buyer.spent()).toBe(30_000n)
  })

  it('is not signed when the seller has changed its terms', async () => {
    const { shop, url, buy } = await setUp()
    shop.sell = takeAndHangUp
    const { intentId } = await buy({ url })
    shop.challenge.accepts = [offer({ payTo: OTHER_PAY_TO })]
    const retryAfterSeconds = expect.toSatisfy((seconds: number) => seconds > 100 && seconds <= 300)
    expect(await buy({ url })).toMatchObject({ error: 'payment_outcome_unknown', intentId, retryAfterSeconds })
    expect(shop.sales).toHaveLength(1)
  })

  it('waits for the earlier receipt to reach the server', async () => {
    const { shop, url, relay, buyer, buy, signatures } = await setUp()
    shop.sell = takeAndHangUp
    relay.down.add('reportReceipt')
    const { intentId } = await buy({ url })
    expect(await buy({ url })).toMatchObject({ error: 'server_unreachable' })
    relay.down.clear()
    expect(await buy({ url })).toMatchObject({ intentId })
    expect([signatures(), await buyer.spent()]).toEqual([1, 10_000n])
  })

  it('finds a call that was cancelled in mid-response', async () => {
    const { shop, url, buy, client, signatures } = await setUp()
    const call = new AbortController()
    shop.sell = ({ response }) => response.write('a'.repeat(200_000))
    const buying = buy({ url }, call.signal)
    await expect.poll(() => readdirSync(client.responsesFolder!)).toHaveLength(1)
    call.abort()
    const { error, intentId } = await buying
    expect(error).toBe('payment_outcome_unknown')
    shop.sell = sellHonestly
    expect(await buy({ url })).toMatchObject({ status: 'paid', intentId })
    expect(signatures()).toBe(1)
  })

  it('finds a call that was cancelled while the server decided', async () => {
    const { shop, url, relay, buy } = await setUp()
    const call = new AbortController()
    relay.alter = (procedure) => procedure === 'authorize' && call.abort()
    const { error, intentId } = await buy({ url }, call.signal)
    expect([error, shop.sales]).toEqual(['cancelled', []])
    expect(await buy({ url })).toMatchObject({ status: 'paid', intentId })
  })

  it('gets, once, the response of a call that was cancelled at the last moment', async () => {
    const { url, relay, buyer, buy } = await setUp()
    const call = new AbortController()
    relay.alter = (procedure) => procedure === 'reportReceipt' && call.abort()
    const { intentId } = await buy({ url }, call.signal)
    expect(await buy({ url })).toMatchObject({ intentId, body: 'the goods', replayed: true })
    expect(await buyer.spent()).toBe(10_000n)
    expect(await buy({ url })).toMatchObject({ status: 'paid', replayed: false })
  })

  it('gets that response also while the receipt of the cancelled call is still under way', async () => {
    const { url, relay, buyer, buy } = await setUp()
    const call = new AbortController()
    let retry: ReturnType<typeof buy> | undefined
    relay.alter = (procedure) => {
      if (procedure !== 'reportReceipt' || retry) return
      call.abort()
      retry = buy({ url })
    }
    const { intentId } = await buy({ url }, call.signal)
    expect(await retry).toMatchObject({ intentId, body: 'the goods', replayed: true })
    expect(await buyer.spent()).toBe(10_000n)
  })
})

describe('a server that goes away after signing', () => {
  it('does not cost the response, and gets the receipt when it is back', async () => {
    const { url, relay, buyer, buy } = await setUp()
    relay.down.add('reportReceipt')
    expect(await buy({ url })).toMatchObject({ status: 'paid', body: 'the goods' })
    expect(await buyer.payments()).toMatchObject([{ delivery: 'unknown' }])
    relay.down.clear()
    await expect.poll(buyer.payments).toMatchObject([{ delivery: 'delivered' }])
  })

  it('gets the receipt at shutdown', async () => {
    const { url, relay, buyer, buy, client } = await setUp()
    relay.down.add('reportReceipt')
    await buy({ url })
    relay.down.clear()
    await closeClient(client)
    expect(await buyer.payments()).toMatchObject([{ delivery: 'delivered' }])
  })
})

it('renews the lease while the body is still coming', async () => {
  const { shop, url, relay, buy } = await setUp()
  shop.sell = ({ response }) => response.write('slow ')
  relay.alter = (procedure) => procedure === 'renewLease' && shop.sales[0]!.response.end('goods')
  expect(await buy({ url, timeoutSeconds: 60 })).toMatchObject({ body: 'slow goods' })
  expect(relay.calls).toEqual(['checkHost', 'authorize', 'renewLease', 'reportReceipt'])
})
