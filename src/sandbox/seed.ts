import { randomBytes } from 'node:crypto'
import { generatePrivateKey, privateKeyToAddress } from 'viem/accounts'
import { MICROS_PER_USD } from '@/core/money'
import type { Address } from '@/core/networks'
import { createAgent } from '@/features/agents/create-agent'
import type { Config } from '@/features/config/schema'
import { createKey } from '@/features/keys/create-key'
import { createOrganization } from '@/features/organization/create-organization'
import { addKnownPayee } from '@/features/payees/add-known-payee'
import { blockPayees } from '@/features/payees/block-payee'
import { createUser } from '@/features/people/users'
import type { Services } from '@/ledger/services'
import type { ChainClient } from './chain-client'
import type { Credentials, SandboxAgent } from './info'

const STARTING_MICROS = 1000n * MICROS_PER_USD
const BLOCKED_PER_TRANSACTION = 2000

type Wallet = Pick<SandboxAgent, 'walletAddress' | 'walletKey'>

async function fundWallet(chain: ChainClient, givenAddress: Address | undefined): Promise<Wallet> {
  const walletKey = generatePrivateKey()
  const walletAddress = givenAddress ?? privateKeyToAddress(walletKey)
  await Promise.all([chain.mint(walletAddress, STARTING_MICROS), chain.giveGas(walletAddress)])
  return givenAddress ? { walletAddress } : { walletAddress, walletKey }
}

/** Creates the owner and the config's organization as the dashboard would, so that all of it is in the audit. */
export async function seedOrganization(services: Services, chain: ChainClient, config: Config): Promise<Credentials> {
  const owner = { email: 'owner@example.com', password: randomBytes(12).toString('hex') }
  const user = await createUser(services.db, { name: 'Owner', ...owner })
  const { organizationId, actor } = await createOrganization(services, user, 'Sandbox')

  for (const payee of config.payees) {
    await services.ledger.change(organizationId, (tx) => addKnownPayee(tx, actor, payee))
  }
  for (let start = 0; start < config.blockedPayees.length; start += BLOCKED_PER_TRANSACTION) {
    const addresses = config.blockedPayees.slice(start, start + BLOCKED_PER_TRANSACTION)
    await services.ledger.change(organizationId, (tx) => blockPayees(tx, actor, { addresses }))
  }

  const agents = new Map<string, SandboxAgent>()
  for (const { name, policy, walletAddress } of config.agents) {
    const wallet = await fundWallet(chain, walletAddress)
    await services.ledger.change(organizationId, async (tx) => {
      const { id } = await createAgent(tx, actor, { name, policy, walletAddress: wallet.walletAddress })
      const { key } = await createKey(tx, actor, { agentId: id, name: 'Sandbox' })
      agents.set(name, { id, key, ...wallet })
    })
  }
  return { owner, agents: Object.fromEntries(agents) }
}
