import Stripe from 'stripe'
import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { stripeClient } from '@/rails/stripe/client'
import { agentClient } from '@/testing/factories'
import { temporaryFolder } from '@/testing/folder'
import { avoidMidnight } from './support/market'
import { type Sandbox, startSandbox } from './support/sandbox'

beforeAll(avoidMidnight, 200_000)

const policy = { allowNetworks: ['eip155:84532'], methods: ['stripe.card'], maxUsdPerTx: 10, dailyCapUsd: 20 }
const config = { agents: [{ name: 'scout', cards: ['ic_123'], policy }] }

async function start(args: string[]) {
  const sandbox = await startSandbox({ config, args })
  onTestFinished(() => sandbox.stop())
  const stripe = await stripeClient({ stripeOrigin: sandbox.stripe.apiUrl }, sandbox.stripe)
  return { sandbox, authorizations: stripe.testHelpers.issuing.authorizations }
}

/** About an authorization that the stand-in has never heard of. */
async function askByHand({ stripe: { webhookUrl, webhookSecret: secret } }: Sandbox, cents: number) {
  const object = {
    id: `iauth_${cents}`,
    amount: 0,
    approved: false,
    card: { id: 'ic_123' },
    pending_request: { amount: cents, currency: 'usd' },
    merchant_data: { network_id: '1', name: 'Shop', category: 'book_stores', category_code: '5942', country: 'US' },
  }
  const payload = JSON.stringify({
    id: `evt_${cents}`,
    type: 'issuing_authorization.request',
    livemode: false,
    data: { object },
  })
  const headers = { 'stripe-signature': Stripe.webhooks.generateTestHeaderString({ payload, secret }) }
  return (await fetch(webhookUrl, { method: 'POST', body: payload, headers })).json()
}

test("a config's card answers hand-made events and the stand-in's, whose account outlives a restart", async () => {
  const args = ['--data', temporaryFolder()]
  const first = await start(args)
  expect(await askByHand(first.sandbox, 300)).toMatchObject({ approved: true })
  expect(await askByHand(first.sandbox, 1001)).toMatchObject({ approved: false })
  const { id } = await first.authorizations.create({ card: 'ic_123', amount: 500 })
  await first.sandbox.stop()

  const { sandbox, authorizations } = await start(args)
  await authorizations.capture(id, { capture_amount: 450 })
  expect((await agentClient(sandbox.url, sandbox.agents.scout.key).getBudget.query()).spentTodayUsd).toBe('7.50')
  await sandbox.verify()
})
