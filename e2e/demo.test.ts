import { afterAll, beforeAll, expect, test } from 'vitest'
import { formatUsd } from '@/core/money'
import { addMonths, monthOf } from '@/core/month'
import { DAY_MS, startOf } from '@/core/time'
import { CATEGORIES } from '@/features/savings/method'
import { signIn } from '@/sandbox/sign-in'
import { avoidMidnight } from './support/market'
import { startSandbox } from './support/sandbox'

let sandbox, owner

beforeAll(avoidMidnight, 200_000)

beforeAll(async () => {
  sandbox = await startSandbox({ args: ['--demo'] })
  owner = await signIn(sandbox.url, sandbox.owner)
}, 300_000)

afterAll(() => sandbox?.stop())

const monthsAgo = (count) => addMonths(monthOf(new Date()), -count)
const namesIn = ({ rows }) => rows.flatMap(({ name }) => name ?? []).sort()

async function readAll(list, input = {}) {
  const { items, nextCursor: cursor } = await list.query(input)
  return cursor ? [...items, ...(await readAll(list, { ...input, cursor }))] : items
}

test.each([2, 1])(
  'the sample month %i back has savings of every category, and blocks that are left out',
  async (back) => {
    const report = await owner.savings.report.query({ month: monthsAgo(back), money: 'test' })

    expect(
      report.categories
        .filter(({ usd }) => Number(usd) > 0)
        .map(({ id }) => id)
        .sort(),
    ).toEqual([...CATEGORIES].sort())
    const leftOut = report.leftOut.filter(({ count }) => count > 0).map(({ reason }) => reason)
    expect(leftOut).toEqual(expect.arrayContaining(['insufficient_funds', 'paid_later', 'repeat', 'no_price']))
    expect(leftOut).not.toContain('balance_unknown')
    expect(Number(report.escapedUsd)).toBeGreaterThan(0)
  },
)

test.each([2, 1])('the statement of the sample month %i back is varied, and its wallets reconcile', async (back) => {
  const statement = await owner.statements.get.query({ month: monthsAgo(back), money: 'test' })

  expect(namesIn(statement.byTeam)).toEqual(['sample-editorial', 'sample-growth', 'sample-operations'])
  expect(namesIn(statement.byAgent)).toEqual(['sample-leads', 'sample-news', 'sample-pricing', 'sample-travel'])
  expect(namesIn(statement.byPerson)).toEqual(['Sample member'])
  expect(statement.byMethod.rows.map(({ id }) => id)).toEqual(
    expect.arrayContaining(['x402.exact', 'stripe.card', 'stripe.refund']),
  )
  expect(statement.byContext.keys.map(({ key }) => key).sort()).toEqual(['environment', 'project', 'source'])
  expect(statement.wallets).toMatchObject(Array(13).fill({ status: 'reconciled', differenceUsd: '0.00' }))
  const walletOf = (name) => statement.wallets.find(({ agents }) => agents[0].name === name)
  expect(walletOf('sample-pricing').moneyIn.count).toBeGreaterThan(0)
  expect(walletOf('sample-leads').outOfPolicy.count).toBe(1)
})

test('the history says that it is sample data, runs only forward, and is announced to nobody', async () => {
  const today = startOf(new Date(), DAY_MS).toISOString()
  const events = await readAll(owner.audit.list)
  const times = events.map(({ createdAt }) => createdAt)
  expect(times).toEqual(times.toSorted().reverse())

  expect(sandbox.log()).toMatch(/^Sample data/m)
  expect((await owner.organization.get.query()).name).toContain('sample data')
  const { totals, byContext, byMethod } = await owner.statements.get.query({ month: monthsAgo(1), money: 'test' })
  const cardLines = byMethod.rows.find(({ id }) => id === 'stripe.card').lines
  const marked = byContext.keys.find(({ key }) => key === 'source').rows.find(({ id }) => id === 'sample data')
  // The one other line is the transfer.
  expect(marked.lines + cardLines + 1).toBe(totals.lines)

  const isOfSample = (event) => JSON.stringify(event).includes('sample-')
  expect(events.filter((event) => event.createdAt >= today && isOfSample(event))).toEqual([])
  for (const { messagesUrl } of [sandbox.slack, sandbox.email])
    expect(await (await fetch(messagesUrl)).text()).not.toContain('sample-')
})

test('the live script alone gives the present month some savings', async () => {
  const { items } = await owner.savings.blocks.query({ month: monthsAgo(0), money: 'test', figure: 'contained' })
  expect(items).toContainEqual(expect.objectContaining({ agentName: 'intern', usd: '0.50' }))
})

test('the demo pays the MPP seller, and tells the fee that the chain took', async () => {
  const taken = 2_000_000_000n - (await sandbox.tempo.balanceOf(sandbox.agents.scout.walletAddress))
  expect(await sandbox.tempo.balanceOf(sandbox.mppSellerPayTo)).toBe(20_000n)
  expect(taken).toBeGreaterThan(20_000n)
  expect(sandbox.log()).toContain(`The real fee was $${formatUsd(taken - 20_000n)}, so $${formatUsd(taken)} is booked`)
})

test('the demo pays, shares a budget, holds, denies, catches, swipes, refunds, uses up a mandate, and leaves a hold for the person', async () => {
  const spentBy = async (name) => 1_000_000_000n - (await sandbox.chain.balanceOf(sandbox.agents[name].walletAddress))
  const from = startOf(new Date(), DAY_MS).toISOString()
  const count = async (type) => (await owner.audit.list.query({ type, from })).items.length

  expect(await Promise.all(['scout', 'intern', 'analyst'].map(spentBy))).toEqual([510_000n, 850_000n, 1_500_000n])
  expect(await Promise.all(['lead', 'searcher', 'writer', 'assistant'].map(spentBy))).toEqual([
    500_000n,
    500_000n,
    0n,
    10_000n,
  ])
  expect(await sandbox.chain.balanceOf(sandbox.sellerPayTo)).toBe(3_020_000n)
  const types = ['payment.settled', 'payment.held', 'approval.approved', 'payment.denied', 'payment.out_of_policy']
  expect(await Promise.all(types.map(count))).toEqual([11, 2, 1, 5, 1])
  expect(sandbox.log()).toMatch(
    /1\. Paid.*5\. Held.*6\. Denied.*7\. Caught.*\$0\.85 of \$1\.00.*intern is frozen.*11\. Your turn/s,
  )
  expect(sandbox.log()).toMatch(/8\. A card.*\$3\.50 counts.*refunds a customer \$2\.50.*\$6\.00 of \$50\.00/s)
  expect(sandbox.log()).toMatch(/writer is denied .*monthly-cap.*read-only.*chat-no-weather.*member_cap_exceeded/s)
  expect(sandbox.log()).toMatch(/Your turn.*Slack was told: "[^\n]*\$0\.50/s)

  const mandates = (await owner.mandates.list.query()).items
  expect(mandates).toMatchObject([{ agentName: 'analyst', status: 'exhausted', spentUsd: '1.50', usedPayments: 3 }])
  expect((await owner.payments.list.query({ mandateId: mandates[0].id })).items).toHaveLength(3)

  const { items } = await owner.approvals.list.query({})
  const waiting = items.filter((item) => item.status === 'pending')
  expect(waiting).toHaveLength(1)
  await owner.approvals.decide.mutate({ id: waiting[0].id, decision: 'approve' })

  await expect.poll(() => spentBy('analyst')).toBe(2_000_000n)
  await sandbox.verify()
  expect(await sandbox.stop()).toBe(0)
})

test('the demo refuses a config, since it is written for its own agents', async () => {
  await expect(startSandbox({ args: ['--demo'], config: {} })).rejects.toThrow('The demo brings its own agents')
})
