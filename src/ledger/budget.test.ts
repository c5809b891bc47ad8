import { expect, test } from 'vitest'
import { BASE, BASE_SEPOLIA } from '@/chains/networks'
import { DAY_MS, HOUR_MS } from '@/core/time'
import { freezeAgent } from '@/features/agents/freeze-agent'
import { setPolicy } from '@/features/agents/set-policy'
import { revokeKey } from '@/features/keys/keys'
import { addKnownPayee } from '@/features/payees/router'
import { reopenPayment } from '@/rails/chain/end-payment'
import { policySchema } from '@/rails/policy'
import { auditTypes, lapse, settle, spentToday, useTestServer } from '@/testing/books'
import { challenge, offer, PAY_TO, SELLER_HOST, SELLER_URL } from '@/testing/challenges'
import { addAgent, agentClient, OPERATOR } from '@/testing/factories'
import { addPerson, addRule, limit } from '@/testing/rules'
import { capture, loadPayments } from './budget'
import { COUNTS_AS_SPEND, countsAsSpend, inDoubtSql, isInDoubt } from './payment'
import { sweep } from './sweep'

const server = useTestServer()
const times = <T>(count: number, call: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => call(index)))

test('two servers at once allow exactly what fits under a cap', async () => {
  const agent = await addAgent(server, { policy: { dailyCapUsd: '0.37' } })
  const elsewhere = agentClient((await server.addReplica()).url, agent.key)
  const answers = await times(90, (index) => agent.authorize({}, index % 2 ? elsewhere : agent.api))
  expect(answers.filter(({ decision }) => decision === 'allow')).toHaveLength(37)
  expect(await agent.api.getBudget.query()).toMatchObject({
    spentTodayUsd: '0.37',
    remainingTodayUsd: '0.00',
    capLevel: 'exhausted',
  })
})

test('a cap warns from 80 %', async () => {
  const agent = await addAgent(server, { policy: { dailyCapUsd: '0.05' } })
  await times(3, () => agent.authorize())
  expect((await agent.api.getBudget.query()).capLevel).toBe('ok')
  await agent.authorize()
  expect((await agent.api.getBudget.query()).capLevel).toBe('warning')
})

test('neither a receipt nor the clock gives budget back', async () => {
  const agent = await addAgent(server, { policy: { dailyCapUsd: '0.01' } })
  const { intentId } = await agent.authorize()
  await agent.api.reportReceipt.mutate({ intentId, outcome: 'not_sent' })
  await agent.api.reportReceipt.mutate({ intentId, outcome: 'answered', httpStatus: 402 })
  server.clock.aheadMs = HOUR_MS
  await sweep(server.services)
  expect((await agent.authorize()).reasons).toEqual(['daily_cap_exceeded'])

  await lapse(agent, intentId)
  await lapse(agent, intentId)
  expect((await agent.api.listPayments.query()).payments).toMatchObject([
    { status: 'failed', delivery: 'not_delivered', resource: SELLER_URL },
  ])
  expect(await spentToday(agent)).toBe('0.00')
})

test('a receipt does not settle a payment', async () => {
  const agent = await addAgent(server)
  const { intentId } = await agent.authorize()
  const progress = await agent.api.reportReceipt.mutate({
    intentId,
    outcome: 'answered',
    httpStatus: 200,
    transaction: `0x${'a'.repeat(64)}`,
  })
  expect(progress).toEqual({ status: 'pending_settlement', delivery: 'delivered' })
  await settle(agent, intentId)
  expect(await auditTypes(server, intentId)).toEqual([
    'payment.authorized',
    'payment.signed',
    'payment.delivered',
    'payment.settled',
  ])
})

test("a release after midnight gives back yesterday's budget, not today's", async () => {
  const agent = await addAgent(server, { policy: { dailyCapUsd: '0.01' } })
  const yesterday = await agent.authorize()
  server.clock.aheadMs = DAY_MS / 2
  expect((await agent.authorize()).decision).toBe('allow')
  await lapse(agent, yesterday.intentId)
  expect((await agent.authorize()).reasons).toEqual(['daily_cap_exceeded'])
})

test('money that moves after its release, or whose release is undone, counts again', async () => {
  const agent = await addAgent(server)
  const [late, undone] = await times(2, () => agent.authorize())
  await lapse(agent, late.intentId)
  await lapse(agent, undone.intentId)
  await settle(agent, late.intentId)
  await agent.change(async ({ books }) => reopenPayment(books, (await loadPayments(books, [undone.intentId]))[0]))
  expect(await spentToday(agent)).toBe('0.02')
  expect(await server.services.db.payment.findUnique({ where: { id: late.intentId } })).toMatchObject({
    flags: { settledAfterRelease: true },
  })
})

test('velocity slides, and counts payments made before it was set', async () => {
  const agent = await addAgent(server)
  await agent.authorize()
  const policy = policySchema.parse({ ...agent.policy, velocity: { maxPayments: 3 } })
  await agent.change((tx) => setPolicy(tx, OPERATOR, { id: agent.id, policy }))
  server.clock.aheadMs = 30_000
  expect((await times(5, () => agent.authorize())).filter(({ decision }) => decision === 'allow')).toHaveLength(2)
  server.clock.aheadMs = 60_999
  expect((await agent.authorize()).reasons).toEqual(['velocity_tx_exceeded'])
  server.clock.aheadMs = 61_000
  expect((await times(2, () => agent.authorize())).map(({ decision }) => decision).sort()).toEqual(['allow', 'deny'])
})

test('real and test money have their own counters and their own payees', async () => {
  const agent = await addAgent(server, { policy: { dailyCapUsd: '0.01', allowNetworks: [BASE, BASE_SEPOLIA] } })
  const real = { paymentRequired: challenge([offer({ network: BASE })]) }
  await agent.authorize()
  expect((await agent.authorize(real)).reasons).toEqual(['new_pay_to'])
  expect(await agent.api.getBudget.query()).toMatchObject({ spentTodayUsd: '0.00', test: { spentTodayUsd: '0.01' } })
  await agent.change((tx) => addKnownPayee(tx, OPERATOR, { host: SELLER_HOST, network: BASE, address: PAY_TO }))
  expect((await agent.authorize(real)).decision).toBe('allow')
})

test("test money uses up nothing of real money's velocity, person's cap, limits or first payments", async () => {
  const policy = { allowNetworks: [BASE, BASE_SEPOLIA], velocity: { maxPayments: 1 } }
  const agent = await addAgent(server, { policy })
  await agent.change((tx) => addKnownPayee(tx, OPERATOR, { host: SELLER_HOST, network: BASE, address: PAY_TO }))
  await (await addPerson([agent])).setCap(10_000n)
  await addRule(server, agent, 'org', limit({ maxPayments: 1 }))
  for (const fact of ['firstPaymentToHost', 'firstPaymentToPayee'])
    await addRule(server, agent, 'org', { name: fact.toLowerCase(), when: { [fact]: false }, then: { action: 'deny' } })
  for (const network of [BASE_SEPOLIA, BASE]) {
    const pay = async () => (await agent.authorize({ paymentRequired: challenge([offer({ network })]) })).reasons
    expect([await pay(), await pay()]).toEqual([
      [],
      ['velocity_tx_exceeded', 'member_cap_exceeded', 'rule_denied', 'rule_limit_exceeded'],
    ])
  }
})

test('a new policy, a freeze and a revocation hold at once on another server', async () => {
  const agent = await addAgent(server)
  const elsewhere = agentClient((await server.addReplica()).url, agent.key)
  const first = await agent.authorize({}, elsewhere)

  const policy = policySchema.parse({ ...agent.policy, maxUsdPerTx: '0.001' })
  await agent.change((tx) => setPolicy(tx, OPERATOR, { id: agent.id, policy }))
  expect((await agent.authorize({}, elsewhere)).reasons).toEqual(['amount_exceeds_per_transaction'])
  const decisions = await server.services.db.decision.findMany({
    where: { agentId: agent.id },
    orderBy: { outcome: 'asc' },
  })
  expect(decisions).toMatchObject([
    { policyVersion: 1, keyId: agent.keyId, sourceAddress: '127.0.0.1' },
    { policyVersion: 2 },
  ])

  await agent.change((tx) => freezeAgent(tx, OPERATOR, { id: agent.id }))
  expect((await agent.authorize({ idempotencyKey: first.idempotencyKey }, elsewhere)).reasons).toEqual(['frozen'])
  const receipt = { intentId: first.intentId, outcome: 'answered', httpStatus: 200 }
  expect((await elsewhere.reportReceipt.mutate(receipt)).delivery).toBe('delivered')

  await agent.change((tx) => revokeKey(tx, OPERATOR, { id: agent.keyId }))
  await expect(agent.authorize({}, elsewhere)).rejects.toMatchObject({
    data: { error: 'unauthorized', httpStatus: 401 },
  })
  await expect(elsewhere.getBudget.query()).rejects.toMatchObject({ data: { error: 'unauthorized' } })
})

test('a denial says that a fresh balance would not have covered it', async () => {
  const agent = await addAgent(server, { policy: { dailyCapUsd: '0.009' } })
  const data = { balanceMicros: 9999n, balanceAt: await server.services.ledger.now() }
  await server.services.db.wallet.updateMany({ where: { address: agent.walletAddress }, data })
  expect((await agent.authorize()).reasons).toEqual(['daily_cap_exceeded', 'insufficient_funds'])
  server.clock.aheadMs = 60_000
  expect((await agent.authorize()).reasons).toEqual(['daily_cap_exceeded'])
})

test('an empty wallet reserves one payment, and none more once a seller has refused it, until it is funded', async () => {
  const agent = await addAgent(server)
  async function setBalance(balanceMicros: bigint) {
    const data = { balanceMicros, balanceAt: await server.services.ledger.now() }
    await server.services.db.wallet.updateMany({ where: { address: agent.walletAddress }, data })
  }
  await setBalance(9999n)
  const { intentId } = await agent.authorize()
  await agent.api.reportReceipt.mutate({ intentId, outcome: 'answered', httpStatus: 402 })
  expect(await agent.authorize()).toMatchObject({ error: 'policy_denied', reasons: ['insufficient_funds'] })
  expect(await agent.api.diagnose.mutate({ url: `${SELLER_URL}?other`, paymentRequired: challenge() })).toMatchObject({
    reasons: ['insufficient_funds'],
    balanceUsd: '0.009999',
  })
  expect(await agent.api.getBudget.query()).toMatchObject({
    spentTodayUsd: '0.01',
    balances: [{ network: 'eip155:84532', asset: 'USDC', balanceUsd: '0.009999' }],
  })
  const sharer = await addAgent(server, {
    organizationId: agent.organizationId,
    walletKey: agent.walletKey,
    payees: [],
  })
  expect((await sharer.authorize()).reasons).toEqual(['insufficient_funds'])

  await lapse(agent, intentId)
  expect((await agent.authorize()).reasons).toEqual(['insufficient_funds'])
  await setBalance(10_000n)
  expect((await agent.authorize()).decision).toBe('allow')
  await setBalance(0n)
  expect((await agent.authorize()).decision).toBe('allow')
})

test('a rejection says nothing of the funds if the balance covered it, or if the seller names a transaction', async () => {
  for (const [balanceMicros, transaction] of [[10_000n], [0n, `0x${'1'.repeat(64)}`]]) {
    const agent = await addAgent(server)
    const data = { balanceMicros, balanceAt: await server.services.ledger.now() }
    await server.services.db.wallet.updateMany({ where: { address: agent.walletAddress }, data })
    const { intentId } = await agent.authorize()
    await agent.api.reportReceipt.mutate({ intentId, outcome: 'answered', httpStatus: 402, transaction })
    expect((await agent.authorize({ paymentRequired: challenge([offer({ amount: '20000' })]) })).decision).toBe('allow')
  }
})

test.each([
  [4000n, '0.004'],
  [0n, '0.00'],
  [30_000n, '0.03'],
])('a capture of %i micro-USD replaces the reservation under every budget', async (micros, usd) => {
  const agent = await addAgent(server)
  await addRule(server, agent, 'org', limit({ maxUsd: '0.02', window: 'day' }))
  const { intentId } = await agent.authorize()
  await agent.change(async ({ books, now }) => {
    for (const payment of await loadPayments(books, [intentId]))
      capture(books, payment, micros, { actor: OPERATOR, settledAt: now })
  })
  expect(await spentToday(agent)).toBe(usd)
  expect(await agent.api.getPayment.query({ intentId })).toMatchObject({ status: 'settled', amountUsd: usd })
  const next = await agent.authorize({ paymentRequired: challenge([offer({ amount: '16000' })]) })
  expect(next.decision).toBe(micros <= 4000n ? 'allow' : 'deny')
})

test('SQL and code agree on what is in doubt and on what counts as spend', async () => {
  const now = new Date()
  const { rows } = await server.services.pool.query(
    `SELECT status, delivery, in_doubt AS "inDoubt", lease_at AS "leaseAt",
      ${inDoubtSql('$1::timestamptz')} AS doubted, ${COUNTS_AS_SPEND.sql} AS counted
    FROM unnest(enum_range(NULL::payment_status)) status, unnest(enum_range(NULL::delivery)) delivery,
      unnest(ARRAY[true, false]) in_doubt, generate_series($1::timestamptz - interval '40 s', $1, '10 s') lease_at`,
    [now],
  )
  expect(rows).toHaveLength(180)
  for (const row of rows) expect([row.doubted, row.counted]).toEqual([isInDoubt(row, now), countsAsSpend(row)])
})
