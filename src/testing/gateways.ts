import { randomBytes } from 'node:crypto'
import { createTRPCClient, httpLink } from '@trpc/client'
import { type Hex, toHex } from 'viem'
import { HDKey } from 'viem/accounts'
import type { AgentRouter } from '@/api/agent-router'
import { GATEWAY_ACCOUNT_PATH, walletPathOf } from '@/chains/gateway-wallet'
import type { Address } from '@/chains/networks'
import { setWallet } from '@/features/agents/set-wallet'
import { createGatewayKey } from '@/features/gateways/keys'
import { OPERATOR, type TestAgent, type TestServer } from './factories'

/** The keys of a recovery phrase. */
export function newKeyring() {
  const root = HDKey.fromMasterSeed(randomBytes(32))
  const account = root.derive(GATEWAY_ACCOUNT_PATH)
  const walletKeyOf = (organizationId: string): Hex => toHex(root.derive(walletPathOf(organizationId)).privateKey!)
  return { account, publicKey: account.publicExtendedKey, walletKeyOf }
}

export const KEYRING = newKeyring()

export function gatewayClient(serverUrl: string, gatewayKey: string, agentKey?: string) {
  const headers = { 'Budgetbrake-Gateway-Key': gatewayKey, ...(agentKey && { authorization: `Bearer ${agentKey}` }) }
  return createTRPCClient<AgentRouter>({ links: [httpLink({ url: `${serverUrl}/api/agent`, headers })] })
}

/** What the server sees of a gateway: a key, and the calls made with it. No process runs. All have the same phrase. */
export async function addGateway({ services, url }: Pick<TestServer, 'services' | 'url'>, keyring = KEYRING) {
  const { id, key } = await createGatewayKey(services, { name: 'test' })
  const calls = gatewayClient(url, key).gateway
  const { publicKey } = keyring
  return {
    ...{ id, key, calls, publicKey },
    hello: (address = 'https://gateway.example.com') => calls.hello.mutate({ publicKey, url: address }),
    confirmPhrase: () => calls.confirmPhrase.mutate({ publicKey }),
    /** The agent API, as this gateway calls it for an agent. */
    carry: (agent: Pick<TestAgent, 'key'>) => gatewayClient(url, key, agent.key),
    /** Moves an agent to its organization's gateway wallet. */
    async adopt<Agent extends TestAgent>(agent: Agent): Promise<Agent> {
      const { walletAddress } = await agent.change((tx) => setWallet(tx, OPERATOR, { id: agent.id, mode: 'gateway' }))
      return { ...agent, walletAddress: walletAddress as Address, walletKey: keyring.walletKeyOf(agent.organizationId) }
    },
  }
}

export type TestGateway = Awaited<ReturnType<typeof addGateway>>
