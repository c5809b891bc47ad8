import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts'
import { type Address, BASE_SEPOLIA } from '@/chains/networks'
import { createAgent } from '@/features/agents/save-agent'
import { linkCard } from '@/features/cards/links'
import { createKey } from '@/features/keys/keys'
import { addKnownPayee } from '@/features/payees/router'
import { addMember } from '@/features/people/membership'
import { createRule } from '@/features/rules/change-rules'
import { connectStripe } from '@/features/stripe/connect-stripe'
import { createTeam } from '@/features/teams/change-team'
import { createUser } from '@/features/testing/create-user'
import type { Services } from '@/ledger/services'
import { type RuleInput, ruleSchema } from '@/policy/rules/schema'
import { policySchema } from '@/rails/policy'
import { PAY_TO, SELLER_HOST } from '@/testing/challenges'

const AGENTS = 16
export const BOUNDS = { allowNetworks: [BASE_SEPOLIA], maxUsdPerTx: '1', dailyCapUsd: '1000000' }
export const OPERATOR = { type: 'operator' } as const

export const OWNER = { email: 'owner@example.com', password: 'a password for the benchmark' }
export const WALLET_KEY = generatePrivateKey()
export const WALLET = privateKeyToAccount(WALLET_KEY)
export const WEBHOOK_SECRET = 'whsec_bench'

/** Another organization with these rules and one agent. */
export function seedTenant({ ledger }: Services, rules: RuleInput[] = []): Promise<{ id: string; key: string }> {
  const policy = policySchema.parse({ ...BOUNDS, allowHosts: [SELLER_HOST] })
  return ledger.open('Tenant', async (tx) => {
    await addKnownPayee(tx, OPERATOR, { host: SELLER_HOST, network: BASE_SEPOLIA, address: PAY_TO })
    const walletAddress = WALLET.address.toLowerCase() as Address
    const agent = await createAgent(tx, OPERATOR, { name: 'agent', policy, walletAddress })
    for (const rule of rules)
      await createRule(tx, OPERATOR, { scope: 'org', scopeId: tx.organizationId, rule: ruleSchema.parse(rule) })
    return { id: tx.organizationId, key: (await createKey(tx, OPERATOR, { agentId: agent.id, name: 'bench' })).key }
  })
}

export interface Seeded {
  organizationId: string
  keys: string[]
  cardIds: string[]
}

/** One team whose agents can afford the whole run under their daily and weekly caps, its cap and the organization's. Each has a key and a card. */
export async function seed({ db, ledger, settings }: Services, apiKey: string, host = SELLER_HOST): Promise<Seeded> {
  const policy = policySchema.parse({
    methods: ['x402.exact', 'stripe.card'],
    allowHosts: [...new Set([SELLER_HOST, host])],
    ...BOUNDS,
  })
  const user = await createUser(db, { name: 'Owner', ...OWNER })
  return ledger.open('Benchmark', async (tx) => {
    await addMember(tx, OPERATOR, { userId: user.id, role: 'owner' })
    for (const host of policy.allowHosts)
      await addKnownPayee(tx, OPERATOR, { host, network: BASE_SEPOLIA, address: PAY_TO })
    const rule = ruleSchema.parse({
      name: 'monthly-cap',
      then: { action: 'limit', maxUsd: '1000000', window: 'month' },
    })
    await createRule(tx, OPERATOR, { scope: 'org', scopeId: tx.organizationId, rule })
    const { id: teamId } = await createTeam(tx, OPERATOR, { name: 'team', rules: [rule] })
    await connectStripe(tx, settings, OPERATOR, { apiKey, webhookSecrets: [WEBHOOK_SECRET] })
    const keys: string[] = []
    const cardIds: string[] = []
    for (let count = 0; count < AGENTS; count++) {
      const agent = await createAgent(tx, OPERATOR, {
        name: `agent-${count}`,
        policy,
        teamId,
        walletAddress: WALLET.address.toLowerCase() as Address,
      })
      keys.push((await createKey(tx, OPERATOR, { agentId: agent.id, name: 'bench' })).key)
      cardIds.push((await linkCard(tx, OPERATOR, { cardId: `ic_${count}`, agentId: agent.id })).stripeId)
    }
    return { organizationId: tx.organizationId, keys, cardIds }
  })
}
