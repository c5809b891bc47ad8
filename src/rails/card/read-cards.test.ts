import { expect, test } from 'vitest'
import { DAY_MS, HOUR_MS } from '@/core/time'
import { spentToday } from '@/testing/books'
import { readCards, readCardsOf } from './read-cards'
import { type Cardholder, useCards } from './testing/cards'
import { STORIES } from './testing/stories'

const { server, passTime, addCardholder } = useCards()

const read = ({ agent }: Cardholder) => readCardsOf(server.services, agent.organizationId)

/** None of its ordinary events arrive. */
async function addUninformed() {
  const holder = await addCardholder()
  holder.webhooks.holding = true
  return holder
}

test("the job reads every organization, though Stripe refuses one's key", async () => {
  const holders = [await addUninformed(), await addUninformed()]
  for (const { transactions, cardId } of holders) await transactions.createForceCapture({ card: cardId, amount: 100 })
  await holders[0].swipe(200)
  holders[0].account.data.keys = {}
  await readCards(server.services)
  expect(await Promise.all(holders.map(({ agent }) => spentToday(agent)))).toEqual(['2.00', '1.00'])
})

test.each(STORIES)('with no event of $name, reads end in the same books', async ({ play, payments }) => {
  const holder = await addUninformed()
  await play(holder, () => passTime(DAY_MS))
  for (let reads = 0; reads < 2; reads++) {
    await read(holder)
    expect(await holder.payments()).toEqual(payments)
  }
})

test('an open authorization is read by its id, long after the cursor has passed it', async () => {
  const holder = await addUninformed()
  const { id } = await holder.swipe(1000)
  passTime(3 * DAY_MS)
  await read(holder)
  await holder.authorizations.reverse(id, { reverse_amount: 400 })
  await read(holder)
  expect(await holder.payments()).toEqual(['authorized 6.00'])
})

test('the cursor does not pass what a failed read missed, or what could not be read', async () => {
  const holder = await addUninformed()
  const { account, transactions, cardId } = holder
  for (const amount of [100, 200]) await transactions.createForceCapture({ card: cardId, amount })
  passTime(HOUR_MS)
  account.faults.push({ on: 'GET /v1/issuing/transactions', status: 500 })
  await read(holder)
  account.data.transactions[1].type = 'novel'
  await read(holder)
  expect(await spentToday(holder.agent)).toBe('1.00')
  account.data.transactions[1].type = 'capture'
  await read(holder)
  expect(await spentToday(holder.agent)).toBe('3.00')
})

test('a reservation ends only when, a day later, Stripe knows its card and not its authorization', async () => {
  const holder = await addUninformed()
  const { account, webhooks, payments } = holder
  await holder.swipe(1000)
  account.data.authorizations.pop()
  passTime(23 * HOUR_MS)
  await read(holder)
  passTime(2 * HOUR_MS)
  for (const status of [500, 429, 403, 404]) {
    account.faults.push({ on: 'GET /v1/issuing/authorizations/', status })
    await expect(read(holder)).rejects.toThrow()
  }
  const cards = account.data.cards.splice(0)
  await read(holder)
  expect(await payments()).toEqual(['authorized 10.00'])

  account.data.cards.push(...cards)
  await read(holder)
  expect(await payments()).toEqual(['failed 10.00'])
  await webhooks.deliver(webhooks.take()[0])
  await read(holder)
  expect(await payments()).toEqual(['authorized 10.00'])
})
