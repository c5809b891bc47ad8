import type Stripe from 'stripe'
import { afterAll, beforeAll } from 'vitest'
import { linkCard } from '@/features/cards/links'
import { connectStripe } from '@/features/stripe/connect-stripe'
import { stripeClient } from '@/rails/stripe/client'
import { webhookUrlOf } from '@/rails/stripe/events'
import type { StripeAccount } from '@/sandbox/stripe/account'
import { startStripe, type StripeStandIn } from '@/sandbox/stripe/stand-in'
import { addAgent, type AgentOptions, OPERATOR, type TestServer } from './factories'

/** A stand-in for a file's tests, and for a server of `useTestServer`, which is pointed at it. */
export function useStripe(server: TestServer): StripeStandIn {
  const standIn = {} as StripeStandIn
  beforeAll(async () => {
    Object.assign(standIn, await startStripe())
    server.services.settings.stripeOrigin = server.environment.BUDGETBRAKE_STRIPE_URL = standIn.url
  })
  afterAll(() => standIn.stop())
  return standIn
}

export interface StripeAgentOptions extends AgentOptions {
  /** Where Stripe's events go. By default the server's own address. */
  webhookOrigin?: string
  livemode?: boolean
  /** For a further agent of an organization that is connected already. */
  account?: StripeAccount
}

type SwipeParams = Partial<Stripe.TestHelpers.Issuing.AuthorizationCreateParams>

/** An agent with a linked card, which may spend $100 at a time and $500 a day by any method. */
export async function addStripeAgent(
  server: Pick<TestServer, 'services' | 'url'>,
  standIn: StripeStandIn,
  options: StripeAgentOptions = {},
) {
  const { webhookOrigin = server.url, livemode, account = standIn.addAccount({ livemode }) } = options
  const agent = await addAgent(server, {
    ...options,
    policy: {
      methods: ['x402.exact', 'stripe.card', 'stripe.refund'],
      maxUsdPerTx: '100',
      dailyCapUsd: '500',
      ...options.policy,
    },
  })
  const { webhooks } = account
  webhooks.url = webhookUrlOf({ publicUrl: webhookOrigin }, agent.organizationId)
  const { id: cardId, last4 } = account.addCard()
  const secrets = { apiKey: account.restrictedKey, webhookSecrets: [webhooks.realTimeSecret, webhooks.ordinarySecret] }
  await agent.change(async (tx) => {
    await connectStripe(tx, server.services.settings, OPERATOR, secrets)
    await linkCard(tx, OPERATOR, { cardId, agentId: agent.id, last4 })
  })
  const stripe = await stripeClient({ stripeOrigin: standIn.url }, { apiKey: account.secretKey })
  const swipe = (cents: number, params: SwipeParams = {}) =>
    stripe.testHelpers.issuing.authorizations.create({ card: cardId, amount: cents, ...params })
  return { agent, account, stripe, cardId, swipe }
}

export type StripeAgent = Awaited<ReturnType<typeof addStripeAgent>>
