import { expect, test } from 'vitest'
import { bookCardUpdate } from '@/rails/card/book-update'
import { addStripeAgent, useStripe } from '@/testing/stripe'
import { useDashboard } from '../testing/dashboard'
import { openBooks } from './testing/books'

const dashboard = useDashboard()
const { server } = dashboard
const standIn = useStripe(server)

test('a capture that turns out after the close to have been forced is adjusted as out of policy', async () => {
  server.clock.at = new Date('2040-01-10')
  const books = await openBooks(dashboard, await dashboard.addOwner())
  const { organizationId } = books
  const { agent, cardId, swipe } = await addStripeAgent(server, standIn, { organizationId, payees: [] })
  await books.unwatch()
  const { id: stripeId } = await swipe(1000)
  await books.capture(stripeId, 'ipi_1', 1000)
  books.goTo(1)
  await books.close(0)

  // Our yes had come too late for Stripe.
  const history = [{ approved: false, amountMicros: '10000000' }]
  const snapshot = { status: 'closed', approved: false, amountMicros: '10000000', history }
  const caller = { type: 'stripe', organizationId, agentId: agent.id, sourceAddress: '' }
  await server.services.ledger.submit(bookCardUpdate(caller, { stripeId, cardId, snapshot, captures: {} }))

  expect((await books.get(0)).totals).toMatchObject({ spentUsd: '10.00', outOfPolicyUsd: '0.00' })
  const next = await books.get(1)
  expect(next.totals).toMatchObject({ spentUsd: '0.00', outOfPolicyUsd: '10.00' })
  expect(next.adjustments.rows).toMatchObject([{ kind: 'capture', cause: 'changed', usd: '0.00' }])
})
