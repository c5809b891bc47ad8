import { beforeEach, expect, test } from 'vitest'
import { DAY_MS, HOUR_MS, MINUTE_MS } from '@/core/time'
import { spentToday } from '@/testing/books'
import { readCards } from '../card/read-cards'
import { type Cardholder, useCards } from '../card/testing/cards'
import { pollRefunds } from '../refund/poll-refunds'
import { addRefunder, CREATE_REFUND, LIST_REFUNDS } from '../testing/refunder'

/** Stripe allows 10,000 reads a month, and 500 for each transaction. These leave room for each other. */
const MONTHLY_FOR_CARDS = 7500
const MONTHLY_FOR_A_REFUND = 100

const { server, standIn, passTime, addCardholder } = useCards()

// The jobs would read the organizations of earlier tests too.
beforeEach(async () => void (await server.services.db.stripeConnection.deleteMany()))

async function addUninformed() {
  const holder = await addCardholder()
  holder.webhooks.holding = true
  return holder
}

async function runJobs({ services } = server) {
  await readCards(services)
  await pollRefunds(services)
}

/** Runs the jobs at each step, and counts what Stripe was asked. */
async function countReads({ account }: Pick<Cardholder, 'account'>, forMs: number, stepMs = MINUTE_MS, run = runJobs) {
  account.requests.length = 0
  for (let passedMs = 0; passedMs < forMs; passedMs += stepMs) {
    passTime(stepMs)
    await run()
  }
  return account.requests.filter(({ method }) => method === 'GET').length
}

/** From six hours, which is a whole number of turns in each case here. */
async function readsPerMonth(holder: Cardholder, run = runJobs) {
  await run()
  return (await countReads(holder, 6 * HOUR_MS, MINUTE_MS, run)) * 4 * 31
}

test('any number of idle cards, on two servers, stay within the allowance', async () => {
  const holder = await addUninformed()
  const { db } = server.services
  const linked = await db.card.findFirstOrThrow({ where: { agentId: holder.agent.id } })
  const cards = Array.from({ length: 200 }, () => holder.account.addCard().id)
  await db.card.createMany({ data: cards.map((id) => ({ ...linked, stripeId: id })) })
  const replica = await server.addReplica()
  expect(await readsPerMonth(holder, async () => void (await Promise.all([runJobs(), runJobs(replica)])))).toBe(5952)
})

test('holds that stay open stay within it, however many', async () => {
  const holder = await addUninformed()
  for (let count = 0; count < 8; count++) await holder.swipe(100)
  expect(await readsPerMonth(holder)).toBeLessThan(MONTHLY_FOR_CARDS)
})

test('so do holds that Stripe does not know, with a transaction that has been unreadable for weeks', async () => {
  const holder = await addUninformed()
  const { account, transactions, cardId } = holder
  for (let count = 0; count < 8; count++) await holder.swipe(100)
  await transactions.createForceCapture({ card: cardId, amount: 100 })
  account.data.transactions[0].type = 'novel'
  account.data.authorizations.length = account.data.cards.length = 0
  passTime(20 * DAY_MS)
  expect(await readsPerMonth(holder)).toBeLessThan(MONTHLY_FOR_CARDS)
})

test('lost events are caught up on within 18 minutes, however many', async () => {
  const holder = await addUninformed()
  const { agent, authorizations, transactions, cardId } = holder
  const holds = []
  for (let count = 0; count < 8; count++) holds.push((await holder.swipe(200)).id)
  await countReads(holder, HOUR_MS)
  await authorizations.reverse(holds.pop(), { reverse_amount: 50 })
  for (const id of holds) await authorizations.reverse(id)
  await transactions.createForceCapture({ card: cardId, amount: 300 })
  await countReads(holder, 18 * MINUTE_MS)
  expect(await spentToday(agent)).toBe('4.50')
})

async function restore({ agent }: Cardholder) {
  await runJobs()
  passTime(MINUTE_MS)
  const now = await server.services.ledger.now()
  const data = { restoredAt: now, refundsLostSince: now }
  await server.services.db.organization.update({ where: { id: agent.organizationId }, data })
}

test('a restore is caught up on in the next minute, also after a failure', async () => {
  const holder = await addUninformed()
  await restore(holder)
  await holder.transactions.createForceCapture({ card: holder.cardId, amount: 300 })
  holder.account.faults.push({ on: 'GET /v1/issuing', status: 503 }, { on: LIST_REFUNDS, status: 503 })
  await countReads(holder, 2 * MINUTE_MS)
  expect(await spentToday(holder.agent)).toBe('3.00')
  expect(await countReads(holder, 10 * MINUTE_MS)).toBe(0)
})

test('a restore that cannot be caught up on stays within the allowance', async () => {
  const holder = await addUninformed()
  await restore(holder)
  holder.account.faults.push({ on: 'GET', status: 403, times: Infinity })
  await countReads(holder, HOUR_MS)
  expect(await readsPerMonth(holder)).toBeLessThan(MONTHLY_FOR_CARDS)
})

test.each(['succeeded', 'pending', 'unknown'])('a refund that stays %s costs few reads in a month', async (status) => {
  await server.services.db.refund.updateMany({ data: { lookAt: null } })
  const made = await addRefunder(server, standIn)
  if (status === 'unknown') made.account.faults.push({ on: CREATE_REFUND, status: 500 })
  else made.account.refunds.nextStatus = status
  await made.refund()
  const poll = () => pollRefunds(server.services)
  const reads =
    (await countReads(made, 4 * HOUR_MS, MINUTE_MS, poll)) + (await countReads(made, 31 * DAY_MS, HOUR_MS, poll))
  expect(reads).toBeGreaterThan(5)
  expect(reads).toBeLessThan(MONTHLY_FOR_A_REFUND)
})
