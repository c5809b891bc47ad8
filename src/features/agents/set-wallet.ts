import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { newId } from '@/core/ids'
import type { Agent, WalletMode } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { networksOf, policySchema } from '@/rails/policy'
import { requireUnarchivedAgent } from './agent'

export const walletModeSchema = z.enum(['client', 'cdp'])

export async function setWallet(
  tx: LedgerTx,
  actor: Actor,
  input: { id: string; address: string; mode?: WalletMode },
): Promise<Agent> {
  const { id, mode = 'client' } = input
  const address = input.address.toLowerCase()
  const before = await requireUnarchivedAgent(tx, id)
  const was = before.walletAddress
  if (was === address && before.walletMode === mode) return before
  const agent = await tx.db.agent.update({ where: { id }, data: { walletAddress: address, walletMode: mode } })
  await watchWallet(tx, agent)
  if (was) await retireWallet(tx, was)
  tx.audit({ type: 'agent.wallet_registered', actor, agentId: id, subjectId: id, data: { address, mode, was } })
  return agent
}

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
async function retireWallet({ db, organizationId, now }: LedgerTx, address: string): Promise<void> {
  if (await db.agent.count({ where: { organizationId, walletAddress: address } })) return
  await db.wallet.updateMany({ where: { organizationId, address, retiredAt: null }, data: { retiredAt: now } })
}
