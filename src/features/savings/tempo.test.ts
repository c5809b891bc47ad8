import { expect, test } from 'vitest'
import { TEMPO } from '@/chains/networks'
import { MINUTE_MS } from '@/core/time'
import { loadPayments } from '@/ledger/budget'
import { bookRevert } from '@/rails/mpp/settle'
import { answerApproval, lapse, settle, useTestServer } from '@/testing/books'
import { useScene } from './testing/scene'

const server = useTestServer()
const { addBuyer, tally, wait } = useScene(server)
const network = TEMPO

test('a block adds its price without the fee, and only if the wallet covered both', async () => {
  const buyer = await addBuyer({ balanceCents: 90, policy: { stepUpUsd: '0.5' } })
  for (const cents of [50, 90])
    await answerApproval(buyer, (await buyer.ask({ network, cents, path: `/${cents}` })).approvalId, 'deny')
  expect(await tally(buyer)).toEqual({ hold_rejected: ['0.50', 1], insufficient_funds: 1 })
})

test('the fee of a revert is not a later payment, and no block', async () => {
  const buyer = await addBuyer({ balanceCents: 200 })
  await buyer.ask({ network, cents: 150 })
  wait(MINUTE_MS)
  const { intentId } = await buyer.ask({ network, cents: 10 })
  await buyer.change(async (tx) => {
    const [payment] = await loadPayments(tx.books, [intentId])
    await bookRevert(tx, payment, { transaction: '0x1', blockNumber: 1n, settledAt: tx.now, feeMicros: 1000n })
  })
  expect(await tally(buyer)).toEqual({ caps_and_pace: ['1.50', 1] })
})

test('a repeat is a double charge of the price, but a payment signed afresh is none', async () => {
  const buyer = await addBuyer({ balanceCents: 200 })
  const request = { network, cents: 10, idempotencyKey: 'signed-afresh' }
  const { intentId } = await buyer.ask(request)
  await buyer.ask(request)
  wait(MINUTE_MS)
  await lapse(buyer, intentId)
  await buyer.pay(request)
  expect(await tally(buyer)).toEqual({})

  const repeated = { ...request, idempotencyKey: 'only-repeated' }
  await buyer.ask(repeated)
  const repeat = await buyer.ask(repeated)
  await buyer.answer(repeat.intentId, 200)
  await settle(buyer, repeat.intentId)
  expect(await tally(buyer)).toEqual({ double_charge: ['0.10', 1] })
})
