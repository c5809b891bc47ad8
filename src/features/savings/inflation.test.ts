import { generatePrivateKey } from 'viem/accounts'
import { expect, test } from 'vitest'
import { HOUR_MS } from '@/core/time'
import { useTestServer } from '@/testing/books'
import { type Ask, useScene } from './testing/scene'

const server = useTestServer({ BUDGETBRAKE_RATE_LIMIT_PER_MINUTE: '1000000' })
const { addBuyer, report, tally, wait } = useScene(server)

const MILLION_USD = 100_000_000

/** In bursts that are all recorded, and an hour apart so that each begins new runs. Every other challenge is forged. */
async function flood(buyer, times: number, vary: (index: number) => Ask) {
  for (let first = 0; first < times; first += 50) {
    const ask = (index) =>
      buyer.ask({ path: `/${index}`, claims: index % 2 ? 'bank.example.org' : undefined, ...vary(index) })
    const answers = [
      await ask(first),
      ...(await Promise.all(Array.from({ length: 49 }, (_, index) => ask(first + 1 + index)))),
    ]
    expect(answers.every(({ decision }) => decision === 'deny')).toBe(true)
    wait(HOUR_MS)
  }
}

test('asking $1,000,000 a thousand times adds nothing, whether or not the balance is known', async () => {
  const buyer = await addBuyer()
  await flood(buyer, 500, (index) => ({ cents: MILLION_USD - index }))
  buyer.wallet.cents = 2000
  await flood(buyer, 500, (index) => ({ cents: MILLION_USD + index }))
  expect(await report(buyer)).toMatchObject({ certainUsd: '0.00', containedUsd: '0.00', unpricedBlocks: 20 })
  expect(await tally(buyer)).toEqual({ balance_unknown: 20, repeat: 480, insufficient_funds: 500 })
})

test('prices just below the balance, from many hosts, add up to the balance and no more', async () => {
  const buyer = await addBuyer({ balanceCents: 2000 })
  await flood(buyer, 100, (index) => ({ cents: 1999 - index, host: `shop-${index}.example.org` }))
  expect(await report(buyer)).toMatchObject({ certainUsd: '20.00', containedUsd: '20.00' })
  expect(await tally(buyer)).toEqual({ false_address: ['20.00', 2], caps_and_pace: ['20.00', 2], balance_used_up: 96 })
})

test('prices just under the per-payment maximum add up to what a shared wallet held, though its balance goes unread', async () => {
  const options = { policy: { dailyCapUsd: '0.1' }, walletKey: generatePrivateKey() }
  const buyer = await addBuyer({ ...options, balanceCents: 300 })
  const other = await addBuyer({ ...options, organizationId: buyer.organizationId })
  for (const one of [buyer, other]) await flood(one, 50, (index) => ({ cents: 100 - (index % 7) }))
  expect((await report(buyer)).containedUsd).toBe('3.00')
})

test("a wallet that was never read is bounded by a month of its agent's allowance", async () => {
  const buyer = await addBuyer({ policy: { dailyCapUsd: '0.1' } })
  await flood(buyer, 100, (index) => ({ cents: 100 - (index % 7) }))
  expect(await report(buyer)).toMatchObject({ certainUsd: '0.00', containedUsd: '31.00' })
})
