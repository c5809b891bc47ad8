import { beforeEach, expect, test } from 'vitest'
import { BASE, BASE_SEPOLIA } from '@/chains/networks'
import { monthOf } from '@/core/month'
import { loadRefund, releaseRefund } from '@/rails/refund/rail'
import { addRefunder } from '@/rails/testing/refunder'
import { addAgent, OPERATOR } from '@/testing/factories'
import { addStripeAgent, useStripe } from '@/testing/stripe'
import { outcomeOf, type Owner, useDashboard } from '../testing/dashboard'
import { closeMonth } from './close-month'
import { openBooks } from './testing/books'

const dashboard = useDashboard()
const { server } = dashboard
const standIn = useStripe(server)
let owner: Owner
let year = 2040
beforeEach(async () => {
  server.clock.at = new Date(Date.UTC(year++, 0, 10))
  owner ??= await dashboard.addOwner()
})
const open = () => openBooks(dashboard, owner)

test('a line belongs to the month in which its money moved, and each kind is told apart', async () => {
  const books = await open()
  await books.spend(100)
  await books.authorize(999)
  const [atMonthEnd, afterIt] = [await books.authorize(20), await books.authorize(3)]
  await books.capture('iauth_1', 'ipi_1', 500)
  await books.merchantRefund(50)
  await books.merchantRefund(-5)
  await books.transfer(7)
  await owner.api.transfers.markExpected.mutate({ id: await books.transfer(4000) })
  await books.capture('iauth_2', 'ipi_real', 123, undefined, { money: 'real' })
  books.goTo(1)
  await books.settle(atMonthEnd, books.lastMomentOf(0))
  await books.settle(afterIt)
  await books.capture('iauth_1', 'ipi_2', 200)

  const statement = await books.get(0)
  expect(statement.totals).toEqual({
    spentUsd: '5.82',
    paymentsUsd: '6.20',
    merchantRefundsUsd: '-0.45',
    transfersUsd: '0.07',
    adjustmentsUsd: '0.00',
    outOfPolicyUsd: '5.07',
    expectedUsd: '40.00',
    feesUsd: '0.00',
    lines: 7,
  })
  expect(statement.byMethod.rows.map(({ id, usd, lines }) => [id, usd, lines])).toEqual([
    ['stripe.card', '4.55', 3],
    ['x402.exact', '1.20', 2],
    ['transfer', '0.07', 1],
  ])
  expect((await books.get(1)).totals).toMatchObject({ spentUsd: '2.03', lines: 2 })
  expect((await books.get(0, 'real')).totals).toMatchObject({ spentUsd: '1.23', lines: 1 })
  expect(await owner.api.statements.get.query()).toMatchObject({ month: books.month(1), money: 'real' })
})

test('spend stays with the team and the person of its time, and long breakdowns end in one row of others', async () => {
  const books = await open()
  await books.spend(1)
  const team = await owner.api.teams.create.mutate({ name: 'Research' })
  const { id: memberId } = await server.services.db.member.update({
    where: { organizationId_userId: { organizationId: books.organizationId, userId: owner.user.id } },
    data: { dailyCapMicros: 100_000_000n },
  })
  await books.agent.change(({ db }) =>
    db.agent.update({ where: { id: books.agent.id }, data: { teamId: team.id, memberId } }),
  )
  for (let cents = 1; cents <= 23; cents++) await books.spend(cents, { task: `t${cents}`, [`k${cents}`]: 'x' })
  await books.merchantRefund(6)

  const { totals, byTeam, byPerson, bySeller, byContext } = await books.get(0)
  expect(totals.spentUsd).toBe('2.71')
  const nobody = { id: null, name: null, usd: '0.01', lines: 1 }
  expect(byTeam).toEqual({ rows: [{ id: team.id, name: 'Research', usd: '2.70', lines: 24 }, nobody], others: null })
  expect(byPerson.rows).toEqual([{ id: memberId, name: 'Owner', usd: '2.70', lines: 24 }, nobody])
  expect(bySeller.rows.map(({ usd }) => usd)).toEqual(['2.77', '-0.06'])
  expect([byContext.keys.length, byContext.otherKeys]).toEqual([20, 4])
  const [task, next] = byContext.keys
  expect(task).toMatchObject({ key: 'task', usd: '2.76', lines: 23, others: { count: 3, lines: 3, usd: '0.06' } })
  expect([task?.rows.length, task?.rows[0]?.name, next?.key]).toEqual([20, 't23', 'k23'])
})

test("a card's captures count as Stripe made them: a hold is nothing, and an overcapture is all there", async () => {
  const books = await open()
  const { stripe, swipe } = await addStripeAgent(server, standIn, { organizationId: books.organizationId, payees: [] })
  await swipe(9000)
  const { id } = await swipe(1000)
  await stripe.testHelpers.issuing.authorizations.capture(id, { capture_amount: 400, close_authorization: false })
  await stripe.testHelpers.issuing.authorizations.capture(id, { capture_amount: 800 })
  const captures = () => server.services.db.cardCapture.findMany({ where: { organizationId: books.organizationId } })
  await expect.poll(captures).toHaveLength(2)

  // Stripe's clock is the real one, years before the ledger's.
  const { firstMonth } = await books.get(0)
  const { totals } = await owner.api.statements.get.query({ month: firstMonth, money: 'test' })
  expect([firstMonth, totals]).toMatchObject([
    monthOf(new Date()),
    { spentUsd: '12.00', outOfPolicyUsd: '0.00', lines: 2 },
  ])
})

test('a month closes once it has ended, in order and once, and records the head of the audit', async () => {
  const books = await open()
  const { organizationId } = books
  await books.spend(5)
  server.clock.at = books.lastMomentOf(0)
  expect(await outcomeOf(books.close(0))).toBe('month_not_ended')
  expect([await outcomeOf(books.close(1)), await outcomeOf(books.get(1))]).toEqual([
    'month_not_begun',
    'month_not_begun',
  ])
  books.goTo(2)
  for (const index of [1, -1]) expect(await outcomeOf(books.close(index))).toBe('month_out_of_order')
  const before = await server.services.db.ledger.findUniqueOrThrow({ where: { organizationId } })

  const outcomes = await Promise.all([0, 0, 0, 0].map((index) => outcomeOf(books.close(index))))
  expect(outcomes.toSorted().join()).toMatch(/^(month_clos(ed|ing),){3}ok$/)
  expect(await outcomeOf(books.close(0))).toBe('month_closed')
  const audit = { sequence: `${before.auditSequence}`, head: before.auditHead }
  expect(await owner.api.statements.list.query()).toMatchObject([
    { month: books.month(2), closing: null, hasEnded: false, canClose: false },
    { month: books.month(1), closing: null, hasEnded: true, canClose: true },
    { month: books.month(0), closing: { closedBy: { name: 'Owner' }, audit }, canClose: false },
  ])
  const events = await server.services.db.auditEvent.findMany({ where: { organizationId, type: 'statement.closed' } })
  expect(events).toMatchObject([{ data: { name: books.month(0), testUsd: '0.05', auditHead: before.auditHead } }])
  expect(await server.services.db.statementLine.count({ where: { organizationId } })).toBe(1)
  await expect(server.services.db.statement.deleteMany()).rejects.toThrow()
})

test('a month stays open while the indexer has not read a wallet to its end', async () => {
  const books = await open()
  const { walletAddress } = await addAgent(server, { organizationId: books.organizationId, payees: [] })
  books.goTo(1)
  await expect(books.close(0)).rejects.toMatchObject({
    data: { error: 'chain_behind' },
    message: expect.stringContaining(walletAddress),
  })
  expect((await books.get(0)).closing).toBeNull()
})

test('an admin can close without waiting for a test wallet, and never without one that holds real money', async () => {
  const books = await open()
  const { organizationId } = books
  const { db } = server.services
  const late = await books.authorize(5)
  const policy = { allowNetworks: [BASE, BASE_SEPOLIA] }
  await addAgent(server, { organizationId, policy, payees: [] })
  const awaited = async () => new Set((await books.get(0, 'real')).walletsBehind.map(({ network }) => network))
  const close = () => owner.api.statements.close.mutate({ month: books.month(0), skipUnreadTestWallets: true })
  expect(await awaited()).toEqual(new Set())
  books.goTo(1)
  expect(await awaited()).toEqual(new Set([BASE, BASE_SEPOLIA]))
  expect(await outcomeOf(close())).toBe('chain_behind')

  await db.wallet.deleteMany({ where: { organizationId, network: BASE } })
  const unreadTestWallets = await db.wallet.count({ where: { organizationId } })
  expect([await outcomeOf(books.close(0)), await outcomeOf(close())]).toEqual(['chain_behind', 'ok'])
  const events = await db.auditEvent.findMany({ where: { organizationId, type: 'statement.closed' } })
  expect(events).toMatchObject([{ data: { unreadTestWallets } }])
  await books.settle(late, books.lastMomentOf(0))
  expect((await books.get(1)).totals.adjustmentsUsd).toBe('0.05')
})

test('a closed month never changes, and later news of it is an adjustment in the next open month', async () => {
  const books = await open()
  const { refund } = await addRefunder(server, standIn, { organizationId: books.organizationId, payees: [] })
  await books.unwatch()
  const { intentId: refundId } = await refund({ amountUsd: '10' })
  const [late, reorged] = [await books.authorize(1), await books.spend(2, { task: 'a' })]
  const [expected, reverted] = [await books.transfer(4), await books.transfer(8)]
  await books.capture('iauth_1', 'ipi_1', 16)
  books.goTo(2)
  const draft = await books.get(0)
  const csv = await books.csvText(0)
  await books.close(0)
  const fixed = await books.get(0)
  expect({ ...fixed, closing: null, canClose: true }).toEqual(draft)

  const then = books.lastMomentOf(0)
  await books.settle(late, then)
  await books.reorg(reorged)
  await owner.api.transfers.markExpected.mutate({ id: expected })
  await books.undoTransfer(reverted)
  await books.capture('iauth_1', 'ipi_1', 48, then)
  await books.capture('iauth_1', 'ipi_2', 64, then)
  await books.transfer(128, then)
  await books.merchantRefund(256, books.lastMomentOf(-3))
  await books.agent.change(async (tx) => {
    releaseRefund(tx.books, (await loadRefund(tx.books, refundId))!, OPERATOR, 'failed')
    await tx.db.agent.update({ where: { id: books.agent.id }, data: { name: 'Renamed' } })
  })

  expect([await books.get(0), await books.csvText(0)]).toEqual([fixed, csv])
  const next = await books.get(1)
  expect(next.adjustments.rows.map(({ kind, cause, usd }) => `${kind} ${cause} ${usd}`)).toEqual([
    'payment reversed -10.00',
    'merchant_refund late -2.56',
    'transfer late 1.28',
    'capture late 0.64',
    'capture changed 0.32',
    'transfer reversed -0.08',
    'transfer marked_expected -0.04',
    'payment reversed -0.02',
    'payment late 0.01',
  ])
  expect(next.adjustments.rows[2]).toMatchObject({ month: books.month(0), agentName: 'Renamed' })
  expect(next.totals).toMatchObject({ spentUsd: '-10.45', adjustmentsUsd: '-10.45', expectedUsd: '0.04' })
  expect(next.byContext.keys).toMatchObject([{ key: 'task', usd: '-0.02' }])
  expect((await books.get(-3)).totals.lines).toBe(0)
  await books.close(1)
  expect([(await books.get(1)).adjustments, (await books.get(2)).totals.lines]).toEqual([next.adjustments, 0])
})

/** Runs `between` when the lines of a close are written, and before it takes the lock to publish them. */
function closeAround(organizationId: string, month: string, between: () => Promise<unknown>) {
  const { services } = server
  let calls = 0
  const record = async (work) => {
    if (++calls === 2) await between()
    return services.ledger.record(organizationId, work)
  }
  return closeMonth({ services, organizationId, actor: OPERATOR, ledger: { record } }, month)
}

test('payments go on while a month closes, and what comes meanwhile is not lost', async () => {
  const books = await open()
  const [late, reorged] = [await books.authorize(1), await books.spend(20)]
  books.goTo(1)
  await closeAround(books.organizationId, books.month(0), async () => {
    await books.settle(late, books.lastMomentOf(0))
    await books.reorg(reorged)
    await books.spend(300)
  })
  expect([(await books.get(0)).totals.spentUsd, (await books.get(1)).totals.spentUsd]).toEqual(['0.20', '2.81'])
})

test('a close that dies midway, or is overtaken, leaves nothing that counts', async () => {
  const books = await open()
  const { organizationId } = books
  await books.spend(20)
  books.goTo(2)
  await books.close(0)
  await books.transfer(3, books.lastMomentOf(0))
  await expect(closeAround(organizationId, books.month(1), () => Promise.reject(new Error('Died')))).rejects.toThrow(
    'Died',
  )
  expect(await books.get(1)).toMatchObject({ closing: null, totals: { adjustmentsUsd: '0.03' } })
  await expect(closeAround(organizationId, books.month(1), () => books.close(1))).rejects.toMatchObject({
    code: 'month_closed',
  })
  expect(await server.services.db.statementLine.count({ where: { organizationId } })).toBe(2)
})
