import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { MINUTE_MS } from '@/core/time'
import { setWallet } from '@/features/agents/set-wallet'
import { blockPayees } from '@/features/payees/router'
import { answerApproval, holdLock, lapse, settle, spentToday, useTestServer } from '@/testing/books'
import { challenge, offer, OTHER_PAY_TO, PAY_TO, SELLER_URL } from '@/testing/challenges'
import { addAgent, OPERATOR } from '@/testing/factories'
import { roomOf } from '../waiting-room'

const server = useTestServer()
const KEYLESS = { keyGenerated: true, clientId: 'one' }
const DELIVERED = { outcome: 'answered', httpStatus: 200 }

describe('the same key', () => {
  const key = { idempotencyKey: 'order-1' }

  test('gets one authorization, however many ask at once', async () => {
    const agent = await addAgent(server)
    // While the lock is held they gather into one batch.
    const release = await holdLock(server, agent)
    const asked = Promise.all(Array.from({ length: 20 }, () => agent.authorize(key)))
    await sleep(1000).then(release)
    const answers = await asked
    expect(new Set(answers.map(({ typedData }) => JSON.stringify(typedData))).size).toBe(1)
    expect(answers.filter(({ replayed }) => !replayed)).toHaveLength(1)
    expect(await spentToday(agent)).toBe('0.01')
  })

  test('keeps its terms when the seller changes them', async () => {
    const agent = await addAgent(server)
    const first = await agent.authorize(key)
    server.clock.aheadMs = MINUTE_MS
    const again = await agent.authorize({ ...key, paymentRequired: challenge([offer({ payTo: OTHER_PAY_TO })]) })
    expect(again).toMatchObject({ replayed: true, offerIndex: null, typedData: first.typedData })
  })

  test('of another agent is another purchase, with another nonce', async () => {
    const one = await addAgent(server)
    const other = await addAgent(server, { organizationId: one.organizationId })
    const [first, second] = [await one.authorize(key), await other.authorize(key)]
    expect(second.replayed).toBe(false)
    expect(second.typedData.message.nonce).not.toBe(first.typedData.message.nonce)
  })

  test.each([{ url: `${SELLER_URL}?city=Lima` }, { requestHash: 'other' }, { method: 'POST', requestHash: 'same' }])(
    'is refused on another request: %j',
    async (request) => {
      const agent = await addAgent(server)
      await agent.authorize({ ...key, requestHash: 'same' })
      expect(await agent.authorize({ ...key, requestHash: 'same', ...request })).toMatchObject({
        error: 'idempotency_key_reused',
      })
    },
  )

  test('is already paid once delivered, which no later receipt undoes', async () => {
    const agent = await addAgent(server)
    const { intentId } = await agent.authorize(key)
    await agent.api.reportReceipt.mutate({ intentId, ...DELIVERED })
    await agent.api.reportReceipt.mutate({ intentId, outcome: 'answered', httpStatus: 402 })
    expect(await agent.authorize(key)).toMatchObject({ decision: 'deny', error: 'already_paid', intentId })
  })

  test('waits for the chain once its time is up, and is then spent', async () => {
    const agent = await addAgent(server)
    const { intentId } = await agent.authorize(key)
    server.clock.aheadMs = 295_000
    expect(await agent.authorize(key)).toMatchObject({ error: 'payment_outcome_unknown', retryAfterSeconds: 18 })
    await lapse(agent, intentId)
    expect(await agent.authorize(key)).toMatchObject({ error: 'payment_expired' })
  })

  test('is judged again after a denial', async () => {
    const agent = await addAgent(server)
    expect((await agent.authorize({ ...key, maxAmountUsd: '0.001' })).reasons).toEqual(['max_amount_exceeded'])
    expect(await agent.authorize(key)).toMatchObject({ decision: 'allow', replayed: false })
    expect((await agent.authorize({ ...key, maxAmountUsd: '0.001' })).reasons).toEqual(['max_amount_exceeded'])
  })

  test('is not replayed from a wallet that was replaced since', async () => {
    const agent = await addAgent(server)
    await agent.authorize(key)
    await agent.change((tx) => setWallet(tx, OPERATOR, { id: agent.id, address: OTHER_PAY_TO }))
    expect(await agent.authorize(key)).toMatchObject({ error: 'wallet_mismatch' })
  })

  test('is not replayed to a payee who was blocked since', async () => {
    const agent = await addAgent(server)
    await agent.authorize(key)
    await agent.change((tx) => blockPayees(tx, OPERATOR, { addresses: [PAY_TO] }))
    expect((await agent.authorize(key)).reasons).toEqual(['pay_to_denied'])
  })
})

describe('the same request without its key', () => {
  async function inDoubt(receipt = { outcome: 'no_answer' }) {
    const agent = await addAgent(server)
    const first = await agent.authorize(KEYLESS)
    await agent.api.reportReceipt.mutate({ intentId: first.intentId, ...receipt })
    return { agent, first }
  }

  test.each([
    { outcome: 'no_answer' },
    { outcome: 'cancelled' },
    { outcome: 'not_sent' },
    { outcome: 'answered', httpStatus: 402 },
    { outcome: 'answered', httpStatus: 500 },
  ])('gets the earlier authorization after %j', async (receipt) => {
    const { agent, first } = await inDoubt(receipt)
    expect(await agent.authorize(KEYLESS)).toEqual({ ...first, replayed: true })
  })

  test('gets it once the lease is 30 s old, and from then on', async () => {
    const agent = await addAgent(server)
    const { intentId } = await agent.authorize(KEYLESS)
    server.clock.aheadMs = 30_000
    expect(await agent.authorize(KEYLESS)).toMatchObject({ intentId })
    expect(await agent.authorize(KEYLESS)).toMatchObject({ intentId })
  })

  test('can never start a payment under the key that it came with', async () => {
    const { agent, first } = await inDoubt()
    await agent.authorize({ ...KEYLESS, idempotencyKey: 'second' })
    await agent.api.reportReceipt.mutate({ intentId: first.intentId, ...DELIVERED })
    expect(await agent.authorize({ idempotencyKey: 'second' })).toMatchObject({ error: 'already_paid' })
  })

  test('gets the authorization under only so many new keys', async () => {
    const { agent } = await inDoubt()
    await Promise.all(Array.from({ length: 100 }, () => agent.authorize(KEYLESS)))
    expect(await agent.authorize(KEYLESS)).toMatchObject({ error: 'payment_outcome_unknown' })
  })

  test('can use an approval whose key came to name an earlier payment', async () => {
    const { agent, first } = await inDoubt()
    const dearer = { ...KEYLESS, paymentRequired: challenge([offer({ payTo: OTHER_PAY_TO })]) }
    const { approvalId, idempotencyKey } = await agent.authorize({ ...dearer, payAgain: true })
    await answerApproval(agent, approvalId, 'approve')
    expect(await agent.authorize({ ...dearer, idempotencyKey })).toMatchObject({ intentId: first.intentId })
    expect(await agent.authorize({ ...dearer, payAgain: true })).toMatchObject({ decision: 'allow', replayed: false })
  })

  test('waits while the chain has yet to say, and pays anew once it lapsed', async () => {
    const { agent, first } = await inDoubt()
    server.clock.aheadMs = 60 * MINUTE_MS
    expect(await agent.authorize(KEYLESS)).toMatchObject({
      error: 'payment_outcome_unknown',
      idempotencyKey: first.idempotencyKey,
    })
    await lapse(agent, first.intentId)
    expect(await agent.authorize(KEYLESS)).toMatchObject({ decision: 'allow', replayed: false })
  })

  test('is already paid for 15 minutes after it settles', async () => {
    const { agent, first } = await inDoubt()
    await settle(agent, first.intentId)
    server.clock.aheadMs = 15 * MINUTE_MS - 1
    expect(await agent.authorize(KEYLESS)).toMatchObject({ error: 'already_paid', intentId: first.intentId })
    server.clock.aheadMs += 1
    expect(await agent.authorize(KEYLESS)).toMatchObject({ decision: 'allow', replayed: false })
  })

  test('repeats the newest try, and never an older one whose answer was lost', async () => {
    const agent = await addAgent(server)
    const request = { ...KEYLESS, paymentRequired: challenge([offer({ maxTimeoutSeconds: 300 })]) }
    await agent.authorize(request)
    server.clock.aheadMs = 1000
    const { intentId } = await agent.authorize(request)
    server.clock.aheadMs = MINUTE_MS
    expect(await agent.authorize(request)).toMatchObject({ intentId, replayed: true })
    await settle(agent, intentId)
    expect(await agent.authorize(request)).toMatchObject({ intentId, replayed: true })
    server.clock.aheadMs = 5 * MINUTE_MS
    expect(await agent.authorize(request)).toMatchObject({ error: 'already_paid', intentId })
  })

  test('is a new purchase with payAgain, and so is what follows its delivery', async () => {
    const { agent } = await inDoubt()
    const second = await agent.authorize({ ...KEYLESS, payAgain: true })
    await agent.api.reportReceipt.mutate({ intentId: second.intentId, ...DELIVERED })
    await agent.authorize(KEYLESS)
    expect(await spentToday(agent)).toBe('0.03')
  })

  test("is a new purchase under a key of the caller's own", async () => {
    const { agent } = await inDoubt()
    expect(await agent.authorize({ clientId: 'one' })).toMatchObject({ decision: 'allow', replayed: false })
  })

  test('is a new purchase while the first is merely in flight', async () => {
    const agent = await addAgent(server)
    const { intentId } = await agent.authorize(KEYLESS)
    server.clock.aheadMs = 25_000
    await agent.api.renewLease.mutate({ intentId })
    server.clock.aheadMs = 50_000
    expect(await agent.authorize(KEYLESS)).toMatchObject({ decision: 'allow', replayed: false })
  })

  test('is the same purchase however its URL is spelt', async () => {
    const agent = await addAgent(server)
    const { intentId } = await agent.authorize({ ...KEYLESS, url: `${SELLER_URL}?a=1&b=x+y` })
    await agent.api.reportReceipt.mutate({ intentId, outcome: 'no_answer' })
    expect(await agent.authorize({ ...KEYLESS, url: `${SELLER_URL}?b=x%20y&a=1` })).toMatchObject({ intentId })
  })

  test('does not get a try that never arrived, beside a newer one with a renewed token', async () => {
    const agent = await addAgent(server)
    await agent.authorize({ ...KEYLESS, headersHash: 'old token' })
    server.clock.aheadMs = 1000
    const { intentId } = await agent.authorize({ ...KEYLESS, headersHash: 'new token' })
    await agent.api.reportReceipt.mutate({ intentId, outcome: 'no_answer' })
    server.clock.aheadMs = MINUTE_MS
    expect(await agent.authorize({ ...KEYLESS, headersHash: 'old token' })).toMatchObject({
      error: 'payment_outcome_unknown',
      intentId,
    })
  })

  test('is the same purchase wherever a redirect leads', async () => {
    const agent = await addAgent(server)
    const via = (token: string) => ({ ...KEYLESS, originalUrl: SELLER_URL, url: `${SELLER_URL}?token=${token}` })
    const { intentId } = await agent.authorize(via('a'))
    await agent.api.reportReceipt.mutate({ intentId, outcome: 'no_answer' })
    expect(await agent.authorize(via('b'))).toMatchObject({ intentId })
  })
})

describe('the same request from another process', () => {
  test.each([
    ['is delivered', false, (agent, intentId) => agent.api.reportReceipt.mutate({ intentId, ...DELIVERED })],
    [
      'renews its lease',
      false,
      (agent, intentId) => ((server.clock.aheadMs = 10_000), agent.api.renewLease.mutate({ intentId })),
    ],
    ['is reported lost', true, (agent, intentId) => agent.api.reportReceipt.mutate({ intentId, outcome: 'no_answer' })],
    ['stays silent for 30 s', true, () => (server.clock.aheadMs = 30_000)],
  ])('waits until the open one %s', async (_, replayed, happen) => {
    const agent = await addAgent(server)
    const { intentId } = await agent.authorize(KEYLESS)
    server.clock.aheadMs = 1000
    const second = agent.authorize({ keyGenerated: true, clientId: 'two' })
    await expect.poll(() => roomOf(server.services).waitsByAgent.get(agent.id)?.size).toBe(1)
    expect(await Promise.race([second, sleep(200, 'waiting')])).toBe('waiting')
    await happen(agent, intentId)
    expect(await second).toMatchObject({ decision: 'allow', replayed })
  })
})
