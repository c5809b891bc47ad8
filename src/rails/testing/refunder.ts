import { randomUUID } from 'node:crypto'
import type { StripeStandIn } from '@/sandbox/stripe/stand-in'
import type { TestServer } from '@/testing/factories'
import { addStripeAgent, type StripeAgentOptions } from '@/testing/stripe'
import { pollRefunds } from '../refund/poll-refunds'

export const CREATE_REFUND = 'POST /v1/refunds'
export const LIST_REFUNDS = 'GET /v1/refunds'

/** An agent and a charge of $100. Stripe's clock is the ledger's. */
export async function addRefunder(server: TestServer, standIn: StripeStandIn, options?: StripeAgentOptions) {
  standIn.clock.aheadMs = (await server.services.ledger.now()).getTime() - Date.now()
  const made = await addStripeAgent(server, standIn, options)
  const { agent, account } = made
  const charge = account.addCharge({ amount: 10_000, customer: 'cus_Ada' })
  const refund = (input: object = {}, api = agent.api) =>
    api.stripeRefund.mutate({ charge: charge.id, idempotencyKey: randomUUID(), ...input })
  return {
    ...made,
    charge,
    refund,
    /** As a client asks whose agent gave no key. */
    refundWithoutKey: (input: object = {}) => refund({ keyGenerated: true, ...input }),
    /** In cents, by Stripe's own books. */
    refunded: () => account.refunds.all.map(({ amount }) => amount),
    sent: () => account.requests.filter(({ method, path }) => `${method} ${path}`.startsWith(CREATE_REFUND)).length,
    statuses: async () => (await agent.api.listPayments.query()).payments.map(({ status }) => status),
    /** Lets time pass on both clocks, and runs the job. */
    async pollAfter(ms: number) {
      server.clock.aheadMs += ms
      standIn.clock.aheadMs += ms
      await pollRefunds(server.services)
    },
  }
}

/** A refund whose outcome is unknown, and a capture that nobody approved. */
export async function addStripeTrouble(server: TestServer, standIn: StripeStandIn, organizationId: string) {
  const made = await addRefunder(server, standIn, { organizationId })
  made.account.faults.push({ on: CREATE_REFUND, status: 500 })
  const { intentId: unknownRefundId } = await made.refund({ amountUsd: '10' })
  await made.stripe.testHelpers.issuing.transactions.createForceCapture({ card: made.cardId, amount: 700 })
  const where = { agentId: made.agent.id, method: 'stripe.card' }
  return { ...made, unknownRefundId, unapprovedId: (await server.services.db.payment.findFirstOrThrow({ where })).id }
}
