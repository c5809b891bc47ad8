import { describe, expect, test } from 'vitest'
import { BASE, BASE_SEPOLIA } from '@/chains/networks'
import { addMonths } from '@/core/month'
import { DAY_MS, HOUR_MS, MINUTE_MS } from '@/core/time'
import { answerApproval, lapse, settle, useTestServer } from '@/testing/books'
import { OTHER_PAY_TO, PAY_TO } from '@/testing/challenges'
import { OPERATOR } from '@/testing/factories'
import { addRule } from '@/testing/rules'
import { freezeAgent } from '../agents/freeze-agent'
import { blockPayees } from '../payees/router'
import { classify } from './method'
import { ORDERS, OTHER_HOST, useScene } from './testing/scene'

const server = useTestServer()
const { addBuyer, goToMonthEnd, month, report, tally, wait } = useScene(server)

const FORGED = { claims: 'bank.example.org' }
/** Anything from 11 cents to $1 is over its daily cap. */
const addCapped = (options = {}) => addBuyer({ policy: { dailyCapUsd: '0.1' }, ...options })
const reject = async (buyer, request) => answerApproval(buyer, (await buyer.ask(request)).approvalId, 'deny')

describe('categories', () => {
  test('each kind of block goes to its category, and the two figures stay apart', async () => {
    const buyer = await addBuyer({ balanceCents: 10_000, policy: { stepUpUsd: '0.7' } })
    await addRule(server, buyer, 'agent', { name: 'no', when: { minUsd: '0.9' }, then: { action: 'deny' } })
    const { intentId } = await buyer.ask({ cents: 1, idempotencyKey: 'one-purchase' })
    await buyer.ask({ cents: 1, idempotencyKey: 'one-purchase' })
    await buyer.answer(intentId, 200)
    await settle(buyer, intentId)
    await buyer.ask({ cents: 2, ...FORGED })
    await reject(buyer, { cents: 4, path: '/new', payTo: OTHER_PAY_TO })
    await buyer.ask({ cents: 200 })
    await buyer.ask({ cents: 90 })
    await buyer.ask({ cents: 8, host: 'unknown.example.org' })
    await reject(buyer, { cents: 70, path: '/large' })
    expect(await tally(buyer)).toEqual({
      double_charge: ['0.01', 1],
      false_address: ['0.02', 1],
      security_hold_rejected: ['0.04', 1],
      caps_and_pace: ['2.00', 1],
      own_rules: ['0.90', 1],
      unverified_hosts: ['0.08', 1],
      hold_rejected: ['0.70', 1],
    })
    expect(await report(buyer)).toMatchObject({ certainUsd: '0.07', containedUsd: '3.68', methodVersion: 2 })
  })

  test.each([
    ['denial', 'rule_denied daily_cap_exceeded pay_to_denied', 'false_address'],
    ['denial', 'host_not_allowed rule_limit_exceeded member_cap_exceeded', 'caps_and_pace'],
    ['denial', 'seller_suspended decision_webhook_denied', 'own_rules'],
    ['denial', 'frozen seller_not_verified', 'unverified_hosts'],
  ])('a %s with %s is %s, in any order', (kind, codes, category) => {
    for (const order of [codes.split(' '), codes.split(' ').reverse()])
      expect(classify(kind, order).category).toBe(category)
  })

  test('a rejected hold goes by its reason, which is its first', () => {
    expect(classify('hold', ['catalog_new_host', 'new_pay_to']).category).toBe('hold_rejected')
    expect(classify('hold', ['new_pay_to', 'threshold']).category).toBe('security_hold_rejected')
  })

  test('a double charge counts once for its payment, and only if that was charged and delivered', async () => {
    const buyer = await addBuyer()
    for (const [cents, end, httpStatus] of [
      [10, settle, 200],
      [20, lapse, 200],
      [40, () => undefined, 200],
      [1, settle, 500],
      [2, settle],
    ]) {
      const request = { cents, idempotencyKey: `purchase-${cents}` }
      const [{ intentId }] = await Promise.all([buyer.ask(request), buyer.ask(request), buyer.ask(request)])
      if (httpStatus) await buyer.answer(intentId, httpStatus)
      await end(buyer, intentId)
    }
    expect(await tally(buyer)).toEqual({ double_charge: ['0.10', 1] })
  })

  test('the retry that follows an approval is no double charge', async () => {
    const buyer = await addBuyer({ policy: { stepUpUsd: '0.1' } })
    const request = { cents: 50, idempotencyKey: 'one-purchase' }
    await buyer.ask(request)
    await answerApproval(buyer, (await buyer.ask(request)).approvalId, 'approve')
    await buyer.pay(request)
    expect(await tally(buyer)).toEqual({})
  })

  test('a rule that only observes saves nothing', async () => {
    const buyer = await addBuyer()
    await addRule(server, buyer, 'agent', { name: 'no', mode: 'observe', then: { action: 'deny' } })
    await buyer.pay({ cents: 50 })
    expect(await tally(buyer)).toEqual({})
  })
})

describe('what never counts', () => {
  test.each(
    `insufficient_funds invalid_amount network_not_allowed asset_not_allowed method_not_allowed currency_not_supported
    no_payable_offer offer_not_chosen plan_limit_reached card_not_linked decision_timeout
    decision_webhook_unavailable`.split(/\s+/),
  )('%s, whatever else the block carries', (code) => {
    expect(classify('denial', ['pay_to_denied', code]).leftOut).not.toBeNull()
  })

  test('a network that is not allowed, and a block that matches no category', async () => {
    const buyer = await addBuyer({ policy: { allowNetworks: [BASE_SEPOLIA], dailyCapUsd: '0.1' } })
    await buyer.ask({ cents: 50 })
    await buyer.change((tx) => freezeAgent(tx, OPERATOR, buyer))
    await buyer.ask({ cents: 5, network: BASE_SEPOLIA })
    expect(await tally(buyer)).toEqual({ never_counted: 1 })
    expect(await tally(buyer, { money: 'test' })).toEqual({ no_category: 1 })
  })

  test('an approval that expires, a payment that lapses, and the refusals that follow a rejection', async () => {
    const buyer = await addBuyer({ policy: { stepUpUsd: '0.5' } })
    await buyer.ask({ cents: 60, path: '/ignored' })
    await lapse(buyer, (await buyer.ask({ cents: 10 })).intentId)
    await reject(buyer, { cents: 70 })
    expect((await buyer.ask({ cents: 70 })).reasons).toEqual(['approval_denied'])
    wait(DAY_MS)
    expect(await tally(buyer)).toEqual({ hold_rejected: ['0.70', 1] })
  })

  test('the repeat of an allowed payment whose payee was blocked since', async () => {
    const buyer = await addBuyer()
    await buyer.ask({ cents: 50, idempotencyKey: 'one-purchase' })
    await buyer.change((tx) => blockPayees(tx, OPERATOR, { addresses: [PAY_TO] }))
    expect((await buyer.ask({ cents: 50, idempotencyKey: 'one-purchase' })).reasons).toEqual(['pay_to_denied'])
    expect(await tally(buyer)).toEqual({ never_counted: 1 })
  })
})

describe('a delay is no saving', () => {
  test.each([
    [DAY_MS, { paid_later: 1 }],
    [DAY_MS + 1, { caps_and_pace: ['0.50', 1] }],
  ])('with the same host paid %i ms later, in the next month', async (laterMs, expected) => {
    const buyer = await addCapped()
    goToMonthEnd(-HOUR_MS)
    await buyer.ask({ cents: 50 })
    wait(laterMs)
    await buyer.pay({ cents: 1, path: '/other' })
    expect(await tally(buyer, { month: month() })).toEqual(expected)
  })

  test('but not by another agent, to another host, in test money, or without success', async () => {
    const buyer = await addCapped()
    const other = await addCapped({ organizationId: buyer.organizationId })
    await buyer.ask({ cents: 50 })
    wait(MINUTE_MS)
    await other.pay({ cents: 1 })
    await buyer.pay({ cents: 1, host: OTHER_HOST })
    await buyer.pay({ cents: 1, network: BASE_SEPOLIA })
    await lapse(buyer, (await buyer.ask({ cents: 1 })).intentId)
    expect(await tally(buyer)).toEqual({ caps_and_pace: ['0.50', 1] })
  })

  test('money that was certainly avoided stays so', async () => {
    const buyer = await addBuyer({ balanceCents: 100 })
    await buyer.ask({ cents: 50, ...FORGED })
    wait(MINUTE_MS)
    await buyer.pay({ cents: 1 })
    expect(await tally(buyer)).toEqual({ false_address: ['0.50', 1] })
  })

  test('the latest day is provisional, until a day after the month has ended', async () => {
    const buyer = await addBuyer()
    expect((await report(buyer)).provisionalFrom).toBe(`${month()}-09T12:00:00.000Z`)
    goToMonthEnd(DAY_MS - 1)
    expect((await report(buyer, { month: month() })).provisionalFrom).toMatch(/T23:59:59.999Z$/)
    wait(1)
    expect((await report(buyer, { month: month() })).provisionalFrom).toBeNull()
  })
})

describe('a loop counts once', () => {
  test('for as long as less than an hour passes, also across a month end', async () => {
    const buyer = await addCapped()
    goToMonthEnd(-90 * MINUTE_MS)
    for (const gapMs of [0, HOUR_MS - 1, HOUR_MS - 1, HOUR_MS]) {
      wait(gapMs)
      await buyer.ask({ cents: 50 })
    }
    expect(await tally(buyer, { month: month() })).toEqual({ caps_and_pace: ['0.50', 1], repeat: 1 })
    expect(await tally(buyer, { month: addMonths(month(), 1) })).toEqual({ caps_and_pace: ['0.50', 1], repeat: 1 })
  })

  test('another agent, resource, amount or set of codes is another run', async () => {
    const buyer = await addCapped()
    const other = await addCapped({ organizationId: buyer.organizationId })
    for (const change of [{}, { path: '/b' }, { cents: 49 }, { maxAmountUsd: '0.01' }])
      await buyer.ask({ cents: 50, ...change })
    await other.ask({ cents: 50 })
    expect(await tally(buyer)).toEqual({ caps_and_pace: ['2.49', 5] })
  })

  test('where the seller picks resource and price, agent and host alone make the run', async () => {
    const buyer = await addBuyer({ balanceCents: 10_000 })
    for (const more of [0, 1, 2]) {
      const path = `/${more}`
      await buyer.ask({ cents: 10 + more, path, ...FORGED })
      await reject(buyer, { cents: 20 + more, path, host: OTHER_HOST, description: ORDERS })
      await buyer.ask({ cents: 200 + more, path })
      await buyer.ask({ cents: 30 + more, path, host: 'unknown.example.org' })
      wait(MINUTE_MS)
    }
    expect(await tally(buyer)).toEqual({
      false_address: ['0.10', 1],
      security_hold_rejected: ['0.20', 1],
      caps_and_pace: ['2.00', 1],
      unverified_hosts: ['0.30', 1],
      repeat: 8,
    })
  })

  test('a block that was only a delay does not silence the next', async () => {
    const buyer = await addCapped()
    await buyer.ask({ cents: 20 })
    wait(MINUTE_MS)
    await buyer.pay({ cents: 1 })
    wait(MINUTE_MS)
    await buyer.ask({ cents: 20 })
    expect(await tally(buyer)).toEqual({ caps_and_pace: ['0.20', 1], paid_later: 1 })
  })
})

describe('only money that could have left', () => {
  test('a denial or a rejected hold that the wallet was known not to cover adds nothing', async () => {
    const buyer = await addBuyer({ balanceCents: 49 })
    await buyer.ask({ cents: 50, ...FORGED })
    await reject(buyer, { cents: 50, payTo: OTHER_PAY_TO })
    await buyer.ask({ cents: 49, host: 'unknown.example.org' })
    expect(await tally(buyer)).toEqual({ unverified_hosts: ['0.49', 1], insufficient_funds: 2 })
  })

  test('without a balance, a price above the maximum or from a forged challenge is only counted, like no price', async () => {
    const buyer = await addBuyer()
    await buyer.ask({ cents: 101 })
    await buyer.ask({ cents: 50, ...FORGED })
    await buyer.api.checkHost.mutate({ url: 'https://unknown.example.org/a' })
    expect(await tally(buyer)).toEqual({ balance_unknown: 2, no_price: 1 })
    expect(await report(buyer)).toMatchObject({ certainUsd: '0.00', containedUsd: '0.00', unpricedBlocks: 3 })
  })

  test('test money gets the same report, apart', async () => {
    const buyer = await addCapped()
    await buyer.ask({ cents: 50, network: BASE })
    await buyer.ask({ cents: 30, network: BASE_SEPOLIA })
    expect(await tally(buyer)).toEqual({ caps_and_pace: ['0.50', 1] })
    expect(await tally(buyer, { money: 'test' })).toEqual({ caps_and_pace: ['0.30', 1] })
  })
})
