import { newId } from '@/core/ids'
import type { Agent } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { networksOf, policySchema } from '@/rails/policy'

/** Has the indexer follow an agent's address on each network that it may pay on. */
export async function watchWallet({ db, organizationId, now }: LedgerTx, agent: Agent): Promise<void> {
  const address = agent.walletAddress
  if (!address) return
  for (const network of networksOf(policySchema.parse(agent.policy))) {
    await db.wallet.upsert({
      where: { organizationId_address_network: { organizationId, address, network } },
      create: { id: newId('wallet'), organizationId, network, address, registeredAt: now },
      update: { retiredAt: null },
    })
  }
}

/** Lets the indexer finish with an address that no agent has any more. An archived agent's stays watched. */
export async function retireWallet({ db, organizationId, now }: LedgerTx, address: string): Promise<void> {
  if (await db.agent.count({ where: { organizationId, walletAddress: address } })) return
  await db.wallet.updateMany({ where: { organizationId, address, retiredAt: null }, data: { retiredAt: now } })
}
