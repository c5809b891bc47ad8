import { randomUUID } from 'node:crypto'
import type { Method } from '@/core/methods'
import { costing } from '@/features/testing/dashboard'
import { lapse } from '@/testing/books'
import { PAY_TO } from '@/testing/challenges'
import { knowOnTempo, mppChallenge } from '@/testing/mpp'
import type { StripeAgent } from '@/testing/stripe'

export interface Attempt {
  outcome: 'allowed' | 'held' | 'denied'
  reasons: string[]
  intentId?: string
  approvalId?: string
  /** The very same request, as a retry or a second delivery sends it. */
  repeat(): Promise<Attempt>
  /** What the agent does once a person has answered its hold. */
  tryAgain(): Promise<Attempt>
  /** Has the rail itself show that no money moved. */
  undo(): Promise<unknown>
}

/** All that the shared suite needs to know of a rail. */
export interface Rail {
  method: Method
  payee: string
  /** Whether a repeat of a payment that was undone is judged again, as a new one. */
  renewsReleased?: boolean
  prepare?(payer: StripeAgent): Promise<unknown>
  /** A new purchase. */
  pay(payer: StripeAgent, cents: number): Promise<Attempt>
}

const OUTCOMES = { allow: 'allowed', step_up: 'held', deny: 'denied' }

async function throughAgentApi(
  ask: () => Promise<object>,
  undo: (answer: object) => Promise<unknown>,
): Promise<Attempt> {
  const answer = await ask()
  const repeat = () => throughAgentApi(ask, undo)
  return { ...answer, outcome: OUTCOMES[answer.decision], repeat, tryAgain: repeat, undo: () => undo(answer) }
}

export const x402: Rail = {
  method: 'x402.exact',
  payee: PAY_TO,
  pay({ agent }, cents) {
    const request = { ...costing(cents), idempotencyKey: randomUUID() }
    return throughAgentApi(
      () => agent.authorize(request),
      ({ intentId }) => lapse(agent, intentId),
    )
  },
}

/** The seller pays the fee, so that its amounts are whole cents. */
export const mpp: Rail = {
  method: 'mpp.tempo',
  payee: PAY_TO,
  renewsReleased: true,
  prepare: ({ agent }) => knowOnTempo(agent, PAY_TO),
  pay({ agent }, cents) {
    const charge = { amount: String(cents * 10_000), feePayer: true }
    const request = { paymentRequired: undefined, idempotencyKey: randomUUID() }
    return throughAgentApi(
      () => agent.authorize({ ...request, wwwAuthenticate: mppChallenge(charge) }),
      ({ intentId }) => lapse(agent, intentId),
    )
  },
}

export const refunds: Rail = {
  method: 'stripe.refund',
  payee: 'cus_Ada',
  pay({ agent, account }, cents) {
    const request = {
      charge: account.addCharge({ amount: cents, customer: this.payee }).id,
      idempotencyKey: randomUUID(),
    }
    return throughAgentApi(
      () => agent.api.stripeRefund.mutate(request),
      ({ refundId }) => account.refunds.setStatus(refundId, 'failed'),
    )
  },
}

export const cards: Rail = {
  method: 'stripe.card',
  payee: '1234567890',
  async pay(payer, cents) {
    const { webhooks } = payer.account
    const { id, approved } = await payer.swipe(cents, { merchant_data: { network_id: this.payee } })
    const metadata = webhooks.answers.at(-1).body?.metadata ?? {}
    // On a loaded machine a card can be declined for time, and its holder tries again.
    if (!approved && metadata.budgetbrake_reasons === 'decision_timeout') return cards.pay(payer, cents)
    const event = webhooks.events.find(({ type, data }) => type.endsWith('.request') && data.object.id === id)
    const toAttempt = (isApproved: boolean, said: Record<string, string>): Attempt => ({
      outcome: isApproved ? 'allowed' : said.budgetbrake_approval_id ? 'held' : 'denied',
      reasons: said.budgetbrake_reasons?.split(',') ?? [],
      intentId: said.budgetbrake_intent_id,
      approvalId: said.budgetbrake_approval_id,
      async repeat() {
        const { body } = await webhooks.deliver(event)
        return toAttempt(body.approved, body.metadata)
      },
      tryAgain: () => cards.pay(payer, cents),
      undo: () => payer.stripe.testHelpers.issuing.authorizations.reverse(id),
    })
    return toAttempt(approved, metadata)
  },
}
