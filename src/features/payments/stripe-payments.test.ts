import { expect, it } from 'vitest'
import { DAY_MS, MINUTE_MS } from '@/core/time'
import { addRefunder, addStripeTrouble } from '@/rails/testing/refunder'
import { addRule, limit } from '@/testing/rules'
import { useStripe } from '@/testing/stripe'
import { readWriter } from '../notifications/messages/message'
import { writeMessage } from '../notifications/messages/write-message'
import { outcomeOf, useDashboard } from '../testing/dashboard'

const dashboard = useDashboard()
const { server } = dashboard
const standIn = useStripe(server)

async function enter(policy = {}) {
  const { api, organizationId } = await dashboard.addOwner()
  return { api, organizationId, ...(await addRefunder(server, standIn, { organizationId, policy })) }
}

async function messageOf(organizationId: string, notice: object) {
  const message = await writeMessage(
    await readWriter({ db: server.services.db, organizationId }, server.clock.at),
    notice,
  )
  return (
    message && {
      headline: message.headline,
      ...Object.fromEntries(message.facts.map(({ label, values }) => [label, values.join()])),
    }
  )
}

it('shows an unapproved capture and an unknown refund until an admin has dealt with them', async () => {
  const { api, organizationId } = await dashboard.addOwner()
  const { unapprovedId, unknownRefundId, agent } = await addStripeTrouble(server, standIn, organizationId)
  server.clock.aheadMs = 5 * MINUTE_MS
  const notice = { kind: 'unapproved_payment', paymentId: unapprovedId }
  const listed = async (filter: object) => (await api.payments.list.query(filter)).items.map(({ id }) => id)
  expect(await api.overview.get.query()).toMatchObject({ unapprovedPayments: 1, unknownRefunds: 1 })
  expect([
    await listed({ unapproved: 'unseen' }),
    await listed({ unknownRefunds: true }),
    await listed({ method: 'stripe.card' }),
  ]).toEqual([[unapprovedId], [unknownRefundId], [unapprovedId]])
  expect(await api.payments.get.query({ id: unapprovedId })).toMatchObject({
    decision: null,
    unapprovedUsd: '7.00',
    unseen: true,
    host: null,
  })
  expect(await messageOf(organizationId, notice)).toMatchObject({
    headline: '[Test money] A card was charged $7.00 without approval',
    Merchant: 'Example Software',
  })
  const backtest = await api.rules.backtest.query({ scope: 'org', rule: limit({ maxUsd: '1' }) })
  expect(backtest.test.replayed).toEqual({ count: 1, usd: '10.00' })

  await api.payments.markSeen.mutate({ id: unapprovedId })
  const resolution = { id: unknownRefundId, outcome: 'refunded' }
  expect((await api.payments.resolveRefund.mutate(resolution)).status).toBe('settled')
  expect(await outcomeOf(api.payments.resolveRefund.mutate({ ...resolution, outcome: 'not_refunded' }))).toBe(
    'refund_known',
  )
  expect(await api.overview.get.query()).toMatchObject({ unapprovedPayments: 0, unknownRefunds: 0 })
  expect([await messageOf(organizationId, notice), (await agent.api.getBudget.query()).spentTodayUsd]).toEqual([
    undefined,
    '17.00',
  ])
})

it("shows on a forced capture its merchant's later refunds that name no purchase", async () => {
  const { api, stripe, cardId: card, pollAfter } = await enter()
  const { authorizations, transactions } = stripe.testHelpers.issuing
  const at = (network_id: string, amount: number) => ({ card, amount, merchant_data: { network_id } })
  await transactions.createUnlinkedRefund(at('1', 100))
  await pollAfter(MINUTE_MS)
  const forced = await transactions.createForceCapture(at('1', 700))
  const captured = await authorizations.capture((await authorizations.create(at('1', 500))).id)
  await transactions.refund(forced.id, { refund_amount: 300 })
  await transactions.refund(captured.transactions[0].id, { refund_amount: 200 })
  await transactions.createUnlinkedRefund(at('2', 400))

  const { items } = await api.payments.list.query({})
  const refundsOf = async (usd: string) =>
    (await api.payments.get.query({ id: items.find(({ amountUsd }) => amountUsd === usd).id })).merchantRefunds
  expect(await refundsOf('7.00')).toMatchObject([{ amountUsd: '3.00', unlinked: true }])
  expect(await refundsOf('5.00')).toMatchObject([{ amountUsd: '2.00', unlinked: false }])
})

it('tells the person who approves a refund what policy knew', async () => {
  const { api, organizationId, charge, refund } = await enter({ stepUpUsd: '25' })
  await refund({ amountUsd: '20' })
  const { approvalId } = await refund({ amountUsd: '10' })
  expect((await api.approvals.list.query({ method: 'stripe.refund' })).items).toMatchObject([
    { amountUsd: '10.00', totalUsd: '30.00', charge: charge.id, payTo: 'cus_Ada', refund: { refundedUsd: '20.00' } },
  ])
  expect(await messageOf(organizationId, { kind: 'approval', approvalId })).toMatchObject({
    headline: '[Test money] A refund of $10.00 needs approval (threshold $25.00)',
    Customer: 'cus_Ada',
    'Amount charged': '$100.00',
    'Already refunded': '$20.00',
  })
  await api.payees.blocked.add.mutate({ address: 'cus_Ada' })
  await refund({ amountUsd: '1' })
  expect((await api.payments.denials.list.query({ method: 'stripe.refund' })).items).toMatchObject([
    { reasons: ['pay_to_denied'] },
  ])
})

it("counts a card's increment in its own day, in bars and in backtests", async () => {
  const { api, agent, stripe, swipe } = await enter()
  const rule = { ...limit({ maxUsd: '50' }), when: { merchantCategories: ['computer_software_stores'] } }
  await addRule(server, agent, 'org', rule)
  const { id } = await swipe(2000)
  const [{ intentId }] = (await agent.api.listPayments.query()).payments
  await agent.api.renewLease.mutate({ intentId })
  expect(await agent.api.reportReceipt.mutate({ intentId, outcome: 'answered', httpStatus: 200 })).toEqual({
    status: 'authorized',
    delivery: 'unknown',
  })
  server.clock.aheadMs = DAY_MS
  await stripe.testHelpers.issuing.authorizations.increment(id, { increment_amount: 500 })

  const { bars, today } = await api.overview.get.query()
  const reserved = { spentUsd: '5.00', reservedUsd: '5.00' }
  expect([today.test, bars.find(({ ruleName }) => ruleName === 'cap')]).toMatchObject([reserved, reserved])
  expect((await api.payments.get.query({ id: intentId })).increments).toMatchObject([
    { amountUsd: '5.00', decision: { totalUsd: '25.00' } },
  ])
  const denying = async (minUsd: string) =>
    (
      await api.rules.backtest.query({
        scope: 'org',
        rule: { name: 'large', when: { minUsd }, then: { action: 'deny' } },
      })
    ).test
  expect(await denying('25')).toMatchObject({ replayed: { count: 1, usd: '25.00' }, denied: { count: 1, usd: '5.00' } })
  expect((await denying('20')).denied).toEqual({ count: 1, usd: '20.00' })
})
