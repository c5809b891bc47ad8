import fc from 'fast-check'
import { expect, test } from 'vitest'
import { DAY_MS, MINUTE_MS, startOf } from '@/core/time'
import { updateAgent } from '@/features/agents/save-agent'
import { linkCard, unlinkCard } from '@/features/cards/links'
import { spentToday } from '@/testing/books'
import { addAgent, OPERATOR } from '@/testing/factories'
import { addRule, limit } from '@/testing/rules'
import { useCards } from './testing/cards'
import { STORIES } from './testing/stories'

const { server, passTime, addCardholder } = useCards()

const toUsd = (micros = 0n) => Number(micros) / 1e6

/** For each event, the moments at which it is delivered. Those of one moment race. */
const schedules = fc.array(fc.array(fc.nat(9), { minLength: 1, maxLength: 3 }), { minLength: 12, maxLength: 12 })
const IN_ORDER = Array.from({ length: 12 }, (_, index) => [index])
const BACKWARD = IN_ORDER.toReversed()

// `useCards` verifies the books of every run at the end.
test.each(STORIES.map((story, seed) => ({ ...story, seed })))(
  'every order and repetition of the events of $name ends in the same books',
  async ({ play, payments, spentUsd, refundsUsd = [], seed }) => {
    const { db, ledger } = server.services
    for (const schedule of [IN_ORDER, BACKWARD, ...fc.sample(schedules, { seed, numRuns: 3 })]) {
      const holder = await addCardholder()
      const { agent, webhooks } = holder
      await addRule(server, agent, 'org', limit({ maxUsd: '5000', window: 'month' }))
      const firstDayMs = startOf(await ledger.now(), DAY_MS).getTime()
      const midnights = [firstDayMs, firstDayMs + DAY_MS]
      webhooks.holding = true
      await play(holder, () => passTime(DAY_MS))
      // The real-time requests come again too.
      for (let moment = 0; moment < 12; moment++) {
        const due = webhooks.events.flatMap((event, index) =>
          schedule[index].filter((at) => at === moment).map(() => event),
        )
        for (const { status } of await Promise.all(due.map((event) => webhooks.deliver(event))))
          expect(status).toBe(200)
      }

      const counters = await db.counter.findMany({ where: { name: `day/${agent.id}/test` } })
      const refunds = await db.cardRefund.findMany({ where: { agentId: agent.id }, orderBy: { amountMicros: 'asc' } })
      const audits = await db.auditEvent.count({
        where: { agentId: agent.id, type: { startsWith: 'payment.merchant_' } },
      })
      const books = {
        payments: await holder.payments(),
        spentUsd: midnights.map((ms) =>
          toUsd(counters.find(({ windowStart }) => windowStart.getTime() === ms)?.micros),
        ),
        refundsUsd: refunds.map(({ amountMicros }) => toUsd(amountMicros)),
        audits,
      }
      expect(books, JSON.stringify(schedule)).toEqual({ payments, spentUsd, refundsUsd, audits: refundsUsd.length })
      if (payments[0].includes('unapproved')) expect(await holder.audited('payment.out_of_policy')).not.toEqual([])
    }
  },
)

test('money belongs to the agent that had the card when it began, however late its events are', async () => {
  const { agent, cardId, swipe, webhooks, authorizations, transactions } = await addCardholder()
  const next = await addAgent(server, { organizationId: agent.organizationId })
  Object.assign(webhooks, { holding: true, asksInRealTime: false })
  const first = await swipe(100)
  await transactions.createForceCapture({ card: cardId, amount: 200 })
  passTime(MINUTE_MS)
  await agent.change((tx) => unlinkCard(tx, OPERATOR, { cardId }))
  passTime(MINUTE_MS)
  const nobodys = await swipe(400)
  passTime(MINUTE_MS)
  await agent.change((tx) => linkCard(tx, OPERATOR, { cardId, agentId: next.id }))
  for (const { id } of [first, nobodys]) await authorizations.capture(id)
  await transactions.createForceCapture({ card: cardId, amount: 800 })

  const events = webhooks.take()
  const capturesFirst = events.toSorted((one, other) => other.type.localeCompare(one.type))
  for (const event of capturesFirst) expect((await webhooks.deliver(event)).status).toBe(200)
  expect([await spentToday(agent), await spentToday(next)]).toEqual(['3.00', '8.00'])
})

test('an event that could not be booked is not acknowledged', async () => {
  const { account, swipe, webhooks, authorizations, payments } = await addCardholder()
  Object.assign(webhooks, { holding: true, asksInRealTime: false })
  await authorizations.capture((await swipe(100)).id)
  const [, capture] = webhooks.take()
  account.faults.push({ on: 'GET /v1/issuing/authorizations', status: 500 })
  expect([(await webhooks.deliver(capture)).status, await payments()]).toEqual([503, []])
  expect([(await webhooks.deliver(capture)).status, await payments()]).toEqual([200, ['settled 1.00, 1.00 unapproved']])
})

test('an agent is frozen by a force capture, and not again by its repeat', async () => {
  const { agent, cardId, swipe, webhooks, transactions, lastReasons } = await addCardholder()
  for (const cents of [100, 200]) expect((await swipe(cents)).approved).toBe(true)
  await transactions.createForceCapture({ card: cardId, amount: 100 })
  const capture = webhooks.events.at(-1)
  expect(await swipe(100).then(lastReasons)).toBe('frozen')
  await agent.change(({ db }) => db.agent.update({ where: { id: agent.id }, data: { frozenAt: null } }))
  await webhooks.deliver(capture)
  expect((await swipe(100)).approved).toBe(true)
})

test('an agent with freezing turned off goes on after a force capture', async () => {
  const { agent, cardId, swipe, transactions, payments } = await addCardholder()
  await agent.change((tx) => updateAgent(tx, OPERATOR, { id: agent.id, freezeOnOutOfPolicy: false }))
  await transactions.createForceCapture({ card: cardId, amount: 100 })
  await swipe(200)
  expect(await payments()).toEqual(['settled 1.00, 1.00 unapproved', 'authorized 2.00'])
})
