import { randomUUID } from 'node:crypto'
import { createTRPCClient, httpLink } from '@trpc/client'
import type { inferRouterInputs } from '@trpc/server'
import { generatePrivateKey, privateKeyToAddress } from 'viem/accounts'
import { createAgentHandler } from '@/api/agent-handler'
import type { AgentRouter } from '@/api/agent-router'
import { createStripeWebhookHandler, STRIPE_WEBHOOK_PATH } from '@/api/stripe-webhook'
import { type Address, BASE_SEPOLIA } from '@/chains/networks'
import { createAgent } from '@/features/agents/save-agent'
import { createKey } from '@/features/keys/keys'
import { addKnownPayee } from '@/features/payees/router'
import type { Work } from '@/ledger/ledger'
import { readSettings } from '@/platform/settings'
import { flushDeferredWrites } from '@/rails/card/deferred-writes'
import { type PolicyInput, policySchema } from '@/rails/policy'
import { createServices } from '@/rails/services'
import { listen } from '@/sandbox/listen'
import { challenge, PAY_TO, SELLER_HOST, SELLER_URL } from './challenges'
import { createTestDatabase } from './database'

export const OPERATOR = { type: 'operator' } as const

export function agentClient(serverUrl: string, key: string) {
  const headers = { authorization: `Bearer ${key}` }
  return createTRPCClient<AgentRouter>({ links: [httpLink({ url: `${serverUrl}/api/agent`, headers })] })
}

/** The agent API and Stripe's webhook on a database of its own. `clock.aheadMs` moves the ledger's time, and `clock.at` stops it. */
export async function startTestServer(settings: Record<string, string> = {}) {
  const database = await createTestDatabase()
  const environment = {
    DATABASE_URL: database.url,
    BUDGETBRAKE_SECRET: 'a secret for tests, long enough to be taken',
    BUDGETBRAKE_RPC_BASE: 'http://127.0.0.1:9',
    BUDGETBRAKE_RPC_TEMPO: 'http://127.0.0.1:9',
    BUDGETBRAKE_RPC_TEMPO_MODERATO: 'http://127.0.0.1:9',
    BUDGETBRAKE_RPC_BASE_SEPOLIA: 'http://127.0.0.1:9',
    BUDGETBRAKE_SLACK_URL: 'http://127.0.0.1:9',
    BUDGETBRAKE_CDP_URL: 'http://127.0.0.1:9',
    BUDGETBRAKE_STRIPE_URL: 'http://127.0.0.1:9',
    BUDGETBRAKE_LOG_LEVEL: 'silent',
    ...settings,
  }
  const clock: { aheadMs: number; at?: Date } = { aheadMs: 0 }
  const stops = [database.drop]

  /** Another server on the same database. */
  async function addReplica() {
    const services = createServices(
      readSettings(environment),
      (time) => new Date((clock.at ?? time).getTime() + clock.aheadMs),
    )
    const [handleAgent, handleStripe] = [createAgentHandler(services), createStripeWebhookHandler(services)]
    const { url, stop } = await listen((request, response) =>
      (request.url?.startsWith(STRIPE_WEBHOOK_PATH) ? handleStripe : handleAgent)(request, response),
    )
    stops.unshift(
      stop,
      () => flushDeferredWrites(services),
      () => services.close(),
    )
    return { services, url }
  }

  async function stop() {
    for (const stopOne of stops) await stopOne()
  }

  return { ...(await addReplica()), environment, clock, addReplica, stop }
}

export type TestServer = Awaited<ReturnType<typeof startTestServer>>

export interface AgentOptions {
  policy?: Partial<PolicyInput>
  /** By default a new organization, which knows the payee of `challenge()`. */
  organizationId?: string
  /** Known beforehand, on Base Sepolia. */
  payees?: { host: string; address: string }[]
  walletKey?: `0x${string}`
  /** Off for a test that goes on paying after money has moved round the policy. */
  freezeOnOutOfPolicy?: boolean
}

export type AuthorizeInput = inferRouterInputs<AgentRouter>['authorize']

/** An agent on Base Sepolia with a key and a wallet, which may pay `challenge()` up to $1 at a time and $5 a day. */
export async function addAgent({ services, url }: Pick<TestServer, 'services' | 'url'>, options: AgentOptions = {}) {
  const { payees = [{ host: SELLER_HOST, address: PAY_TO }], walletKey = generatePrivateKey() } = options
  const organizationId =
    options.organizationId ?? (await services.ledger.open('Test', (tx) => Promise.resolve(tx.organizationId)))
  const change = <Result>(work: Work<Result>) => services.ledger.change(organizationId, work)
  const walletAddress = privateKeyToAddress(walletKey).toLowerCase() as Address
  const policy = {
    allowHosts: [SELLER_HOST],
    allowNetworks: [BASE_SEPOLIA],
    maxUsdPerTx: '1',
    dailyCapUsd: '5',
    ...options.policy,
  }
  const { id, keyId, key } = await change(async (tx) => {
    const name = `agent-${randomUUID()}`
    const agent = await createAgent(tx, OPERATOR, {
      name,
      policy: policySchema.parse(policy),
      walletAddress,
      freezeOnOutOfPolicy: options.freezeOnOutOfPolicy,
    })
    for (const { host, address } of payees) {
      await addKnownPayee(tx, OPERATOR, { host, network: BASE_SEPOLIA, address: address.toLowerCase() as Address })
    }
    const made = await createKey(tx, OPERATOR, { agentId: agent.id, name: 'test' })
    return { id: agent.id, keyId: made.id, key: made.key }
  })
  const api = agentClient(url, key)

  /** Asks to pay `challenge()` under a new key, but for what is overridden. */
  const authorize = (input: Partial<AuthorizeInput> = {}, through = api) =>
    through.authorize.mutate({
      idempotencyKey: randomUUID(),
      url: SELLER_URL,
      method: 'GET',
      paymentRequired: challenge(),
      ...input,
    })

  return { id, organizationId, keyId, key, walletKey, walletAddress, policy, api, authorize, change }
}

export type TestAgent = Awaited<ReturnType<typeof addAgent>>
