import { generatePrivateKey, privateKeyToAddress } from 'viem/accounts'
import type { Actor } from '@/core/audit'
import { MICROS_PER_USD } from '@/core/money'
import type { Address } from '@/core/networks'
import { createAgent } from '@/features/agents/create-agent'
import { linkCard } from '@/features/cards/link-card'
import { connectCdp } from '@/features/cdp/connect-cdp'
import { checkDueSellers } from '@/features/catalog/check-due'
import { saveSeller } from '@/features/catalog/save-seller'
import { mapMembers } from '@/features/config/rules'
import type { Config } from '@/features/config/schema'
import { createKey } from '@/features/keys/create-key'
import { saveSlack, setEmailEnabled } from '@/features/notifications/change-channels'
import { addKnownPayee } from '@/features/payees/add-known-payee'
import { blockPayees } from '@/features/payees/block-payee'
import { createRule } from '@/features/rules/change-rules'
import { connectStripe } from '@/features/stripe/connect-stripe'
import { createTeam } from '@/features/teams/create-team'
import { addTeamMember } from '@/features/teams/team-members'
import type { Services } from '@/ledger/services'
import type { Work } from '@/ledger/transaction'
import type { RuleDraft } from '@/policy/rules/rule'
import { addAccount, type ProjectData } from './cdp/project'
import type { ChainClient } from './chain-client'
import type { Credentials, SandboxAgent } from './info'
import { seedPeople } from './seed-people'
import { SLACK_WEBHOOK_URL } from './slack'
import type { StripeAccount } from './stripe/account'

const STARTING_MICROS = 1000n * MICROS_PER_USD
const BLOCKED_PER_TRANSACTION = 2000

export interface SeedParts {
  chain: ChainClient
  stripe: StripeAccount
  cdp: ProjectData
}

export interface Seeded extends Credentials {
  organizationId: string
  /** The owner. */
  actor: Actor
  spareAccount: Address
}

type Wallet = Pick<SandboxAgent, 'walletAddress' | 'walletKey'>

async function fundWallet(chain: ChainClient, givenAddress: Address | undefined): Promise<Wallet> {
  const walletKey = generatePrivateKey()
  const walletAddress = givenAddress ?? privateKeyToAddress(walletKey)
  await Promise.all([chain.mint(walletAddress, STARTING_MICROS), chain.giveGas(walletAddress)])
  return givenAddress ? { walletAddress } : { walletAddress, walletKey }
}

function idIn(ids: Map<string, string>, name: string): string {
  const id = ids.get(name)
  if (!id) throw new Error(`${name} has not been created`)
  return id
}

/** Creates the owner and the config's organization as the dashboard would, so that all of it is in the audit. */
export async function seedOrganization(
  services: Services,
  { chain, stripe, cdp }: SeedParts,
  config: Config,
  organizationName: string,
): Promise<Seeded> {
  const { organizationId, actor, owner, memberIds } = await seedPeople(services, config.people, organizationName)
  const change = <Result>(work: Work<Result>): Promise<Result> => services.ledger.change(organizationId, work)
  const withIds = (rule: RuleDraft): RuleDraft => mapMembers(rule, (email) => idIn(memberIds, email))

  const secrets = { apiKey: stripe.restrictedKey, webhookSecrets: [stripe.webhooks.ordinarySecret] }
  await change((tx) => connectStripe(tx, services.settings, actor, secrets))
  await change((tx) => connectCdp(tx, services.settings, actor, cdp.credentials))
  const { walletAddress: spareAccount } = await fundWallet(chain, addAccount(cdp))
  for (const payee of config.payees) await change((tx) => addKnownPayee(tx, actor, payee))
  for (let start = 0; start < config.blockedPayees.length; start += BLOCKED_PER_TRANSACTION) {
    const addresses = config.blockedPayees.slice(start, start + BLOCKED_PER_TRANSACTION)
    await change((tx) => blockPayees(tx, actor, { addresses }))
  }
  for (const rule of config.rules.map(withIds)) {
    await change((tx) => createRule(tx, actor, { scope: 'org', scopeId: organizationId, rule }))
  }
  for (const seller of config.catalog) await change((tx) => saveSeller(tx, actor, seller))
  // So that agents find the listed sellers' prices at once.
  await checkDueSellers(services)

  const teamIds = new Map<string, string>()
  for (const { name, rules } of config.teams) {
    const { id } = await change((tx) => createTeam(tx, actor, { name, rules: rules.map(withIds) }))
    teamIds.set(name, id)
  }
  for (const { email, teams } of config.people) {
    const memberId = idIn(memberIds, email)
    for (const team of teams) await change((tx) => addTeamMember(tx, actor, { id: idIn(teamIds, team), memberId }))
  }

  const agents = new Map<string, SandboxAgent>()
  for (const { name, policy, rules, team, person, walletAddress, walletMode, cards } of config.agents) {
    const wallet = await fundWallet(chain, walletMode === 'cdp' ? addAccount(cdp) : walletAddress)
    const links = { teamId: team && idIn(teamIds, team), memberId: person && idIn(memberIds, person) }
    const agent = {
      name,
      policy,
      rules: rules?.map(withIds),
      walletAddress: wallet.walletAddress,
      walletMode,
      ...links,
    }
    await change(async (tx) => {
      const { id } = await createAgent(tx, actor, agent)
      const { key } = await createKey(tx, actor, { agentId: id, name: 'Sandbox' })
      for (const cardId of cards) {
        const { last4 } = stripe.addCard({ id: cardId })
        await linkCard(tx, actor, { cardId, agentId: id, last4 })
      }
      agents.set(name, { id, key, ...wallet })
    })
  }
  return { organizationId, actor, spareAccount, owner, agents: Object.fromEntries(agents) }
}

export async function connectChannels(
  { ledger, settings }: Services,
  { organizationId, actor }: Seeded,
): Promise<void> {
  await ledger.change(organizationId, async (tx) => {
    await saveSlack(tx, actor, settings.secret, SLACK_WEBHOOK_URL)
    await setEmailEnabled(tx, actor, true)
  })
}
