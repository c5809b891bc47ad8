import { expect, onTestFinished, test } from 'vitest'
import { HOUR_MS } from '@/core/time'
import { verifyBooks } from '@/ledger/verify'
import { addRefunder, CREATE_REFUND } from '@/rails/testing/refunder'
import { startStripe } from '@/sandbox/stripe/stand-in'
import { launchServer } from '@/server/testing/command'
import { agentClient, startTestServer } from '@/testing/factories'
import { connectMcp } from '../mcp-server/testing/launch'

test('a refund is made once although the server is killed after Stripe took it, and the key is forgotten', async () => {
  const standIn = await startStripe()
  const survivor = await startTestServer({ BUDGETBRAKE_STRIPE_URL: standIn.url })
  onTestFinished(() => survivor.stop().finally(standIn.stop))
  const { agent, account, charge, refunded, sent, statuses } = await addRefunder(survivor, standIn)
  const doomed = await launchServer(['serve'], survivor.environment)
  account.webhooks.holding = true
  account.faults.push({ on: CREATE_REFUND, after: () => doomed.stop('SIGKILL') })
  const order = { charge: charge.id, amountUsd: '10' }
  const connect = (url: string) => connectMcp('new', { BUDGETBRAKE_URL: url, BUDGETBRAKE_AGENT_KEY: agent.key })

  const lost = await (await connect(doomed.url)).call('stripe_refund', order)
  expect(lost).toMatchObject({ error: 'server_unreachable', next: expect.stringContaining('may have been made') })
  expect([refunded(), await statuses()]).toEqual([[1000], ['submitted']])

  // By now Stripe has forgotten the idempotency key, and would refund again.
  survivor.clock.aheadMs = standIn.clock.aheadMs = 25 * HOUR_MS
  const { idempotencyKey } = lost
  const found = await (await connect(survivor.url)).call('stripe_refund', order)
  expect(found).toMatchObject({ status: 'paid', replayed: true, idempotencyKey })
  const again = await agentClient(survivor.url, agent.key).stripeRefund.mutate({ ...order, idempotencyKey })
  expect([again.refundId, refunded(), sent(), await statuses()]).toEqual([found.refundId, [1000], 1, ['settled']])
  expect((await verifyBooks(survivor.services)).flatMap(({ discrepancies }) => discrepancies)).toEqual([])
})
