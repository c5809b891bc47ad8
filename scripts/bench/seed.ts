import { BASE_SEPOLIA } from '@/core/networks'
import { createAgent } from '@/features/agents/create-agent'
import { createKey } from '@/features/keys/create-key'
import { addKnownPayee } from '@/features/payees/add-known-payee'
import type { Services } from '@/ledger/services'
import { policySchema } from '@/policy/policy'
import { OTHER_PAY_TO, PAY_TO, SELLER_HOST } from '@/testing/challenges'

const AGENTS = 16
const OPERATOR = { type: 'operator' } as const

/** One organization whose agents can afford the whole run. Gives their keys. */
export function seed({ ledger }: Services): Promise<string[]> {
  const policy = policySchema.parse({
    allowHosts: [SELLER_HOST],
    allowNetworks: [BASE_SEPOLIA],
    maxUsdPerTx: '1',
    dailyCapUsd: '1000000',
  })
  return ledger.open('Benchmark', async (tx) => {
    await addKnownPayee(tx, OPERATOR, { host: SELLER_HOST, network: BASE_SEPOLIA, address: PAY_TO })
    const keys: string[] = []
    for (let count = 0; count < AGENTS; count++) {
      const agent = await createAgent(tx, OPERATOR, { name: `agent-${count}`, policy, walletAddress: OTHER_PAY_TO })
      keys.push((await createKey(tx, OPERATOR, { agentId: agent.id, name: 'bench' })).key)
    }
    return keys
  })
}
