import { expect, test } from 'vitest'
import { TEMPO_MODERATO } from '@/chains/networks'
import { blockPayees } from '@/features/payees/router'
import { answerApproval, lapse, spentToday, useTestServer } from '@/testing/books'
import { OTHER_PAY_TO, PAY_TO, SELLER_HOST, SELLER_URL } from '@/testing/challenges'
import { OPERATOR } from '@/testing/factories'
import { addMppAgent, knowOnTempo, PATH_USD } from '@/testing/mpp'
import { addRule, limit } from '@/testing/rules'

const server = useTestServer()
const THIRD = `0x${'3c'.repeat(20)}`
const splitTo = (...recipients: string[]) => ({
  splits: recipients.map((recipient) => ({ recipient, amount: '1000' })),
})
const HELD = { decision: 'step_up', reasons: ['new_pay_to'] }

test('stops a split to a blocked recipient, and its replay', async () => {
  const agent = await addMppAgent(server)
  await knowOnTempo(agent, OTHER_PAY_TO)
  expect(await agent.pay(splitTo(OTHER_PAY_TO), { idempotencyKey: 'key' })).toMatchObject({ maxFeeUsd: '0.0288' })
  await agent.change((tx) => blockPayees(tx, OPERATOR, { addresses: [OTHER_PAY_TO] }))
  expect(await agent.pay(splitTo(OTHER_PAY_TO))).toMatchObject({ reasons: ['pay_to_denied'] })
  expect(await agent.pay({}, { idempotencyKey: 'key' })).toMatchObject({ reasons: ['pay_to_denied'] })
  expect(await spentToday(agent)).toBe('0.5288')
})

test('holds a split to an unknown recipient, and learns each recipient once it is paid', async () => {
  const agent = await addMppAgent(server)
  const held = await agent.pay(splitTo(OTHER_PAY_TO, THIRD), { idempotencyKey: 'key' })
  expect([held, await spentToday(agent)]).toMatchObject([HELD, '0.00'])
  await answerApproval(agent, held.approvalId, 'approve')
  const { intentId } = await agent.pay(splitTo(OTHER_PAY_TO, THIRD), { idempotencyKey: 'key' })
  expect((await agent.api.getPayment.query({ intentId })).splits).toEqual(
    [OTHER_PAY_TO, THIRD].map((payTo) => ({ payTo, amountUsd: '0.001' })),
  )
  expect(await agent.pay({ recipient: THIRD, ...splitTo(OTHER_PAY_TO) })).toMatchObject({ decision: 'allow' })
})

test.each([
  ['another recipient', splitTo(THIRD)],
  ['a larger share', { splits: [{ recipient: OTHER_PAY_TO, amount: '499000' }] }],
  ['the recipients swapped', { recipient: OTHER_PAY_TO, ...splitTo(PAY_TO) }],
])('an approval of one split does not cover %s', async (_, changed) => {
  const agent = await addMppAgent(server)
  const { approvalId } = await agent.pay(splitTo(OTHER_PAY_TO), { idempotencyKey: 'key' })
  await answerApproval(agent, approvalId, 'approve')
  const again = await agent.pay(changed, { idempotencyKey: 'key' })
  expect([again, again.approvalId === approvalId]).toMatchObject([HELD, false])
})

test('a held split goes ahead only once all of its recipients are known', async () => {
  const agent = await addMppAgent(server)
  const { approvalId } = await agent.pay(splitTo(OTHER_PAY_TO, THIRD))
  const status = async () => (await agent.api.getApprovalStatus.query({ approvalId })).status
  await knowOnTempo(agent, THIRD)
  expect(await status()).toBe('pending')
  await knowOnTempo(agent, OTHER_PAY_TO)
  expect(await status()).toBe('approved')
})

test("a limit per payee counts a split's recipient once, before the rule and after, and gives it back", async () => {
  const agent = await addMppAgent(server)
  for (const address of [OTHER_PAY_TO, THIRD]) await knowOnTempo(agent, address)
  const { intentId } = await agent.pay(splitTo(OTHER_PAY_TO, OTHER_PAY_TO, PAY_TO))
  await addRule(server, agent, 'org', limit({ maxPayments: 2, per: 'payee' }))
  expect(await agent.pay({ recipient: THIRD, ...splitTo(OTHER_PAY_TO) })).toMatchObject({ decision: 'allow' })
  expect(await agent.pay({ recipient: OTHER_PAY_TO })).toMatchObject({ reasons: ['rule_limit_exceeded'] })
  await lapse(agent, intentId)
  expect(await agent.pay({ recipient: OTHER_PAY_TO })).toMatchObject({ decision: 'allow' })
})

test('the catalog must pin every recipient, and a search judges its MPP offers', async () => {
  const agent = await addMppAgent(server)
  const { organizationId } = agent
  const offerOf = (amountMicros: string, splits: object[]) => ({
    network: TEMPO_MODERATO,
    payTo: PAY_TO,
    amountMicros,
    mpp: { token: PATH_USD, sponsored: false, splits },
  })
  const offers = [offerOf('2000', [{ payTo: THIRD, amountMicros: '1000' }]), offerOf('3000', [])]
  const endpoints = { create: { url: SELLER_URL, method: 'GET', offers, cheapestMicros: 2000n } }
  const seller = {
    host: SELLER_HOST,
    status: 'listed',
    payTo: { [TEMPO_MODERATO]: [PAY_TO] },
    rotatesPayTo: false,
  } as const
  await agent.change(({ db, now }) =>
    db.seller.create({ data: { id: agent.id, organizationId, createdAt: now, ...seller, endpoints } }),
  )
  expect(await agent.pay(splitTo(THIRD))).toMatchObject({ reasons: ['pay_to_not_verified'] })
  expect(await server.services.db.notice.findMany({ where: { organizationId } })).toMatchObject([
    { content: { payTo: THIRD } },
  ])
  expect((await agent.api.searchPaidApis.query({ query: '' })).endpoints).toMatchObject([
    { mayPay: true, priceUsd: '0.003', maxFeeUsd: '0.0216', network: TEMPO_MODERATO },
  ])
})
