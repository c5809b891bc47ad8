import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import { newId } from '@/core/ids'
import type { Agent, WalletMode } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { networksOf, policySchema } from '@/rails/policy'
import { findGatewayAddress, gatewayAddress, isGatewayAddress, phraseNotSaved } from '../gateways/wallet'
import { requireUnarchivedAgent } from './agent'

export const walletModeSchema = z.enum(['client', 'cdp', 'gateway'])

/** The mode `gateway` takes no address, and the others need one. */
export async function setWallet(
  tx: LedgerTx,
  actor: Actor,
  input: { id: string; address?: string | null; mode?: WalletMode },
): Promise<Agent> {
  const { id, mode = 'client' } = input
  const before = await requireUnarchivedAgent(tx, id)
  const address = await chooseAddress(tx, before, mode, input.address?.toLowerCase())
  const was = before.walletAddress
  if (was === address && before.walletMode === mode) return before
  const agent = await tx.db.agent.update({ where: { id }, data: { walletAddress: address, walletMode: mode } })
  await watchWallet(tx, agent)
  if (was) await retireWallet(tx, was)
  const type = address ? 'agent.wallet_registered' : 'agent.wallet_awaited'
  tx.audit({ type, actor, agentId: id, subjectId: id, data: { address: address ?? undefined, mode, was } })
  return agent
}

async function chooseAddress(tx: LedgerTx, agent: Agent, mode: WalletMode, given?: string): Promise<string | null> {
  if (mode === 'gateway') {
    if (given)
      throw fault('invalid', 'invalid_request', 'The wallet mode gateway takes no address: the gateway has one.')
    return findGatewayAddress(tx, policySchema.parse(agent.policy))
  }
  if (!given) throw fault('invalid', 'invalid_request', `The wallet mode ${mode} needs the wallet's address.`)
  if (await isGatewayAddress(tx.db, given)) throw gatewayAddress()
  return given
}

/** Brings an agent's wallet into line with its new policy. */
export async function updateWallet(tx: LedgerTx, actor: Actor, agent: Agent): Promise<Agent> {
  if (agent.walletMode === 'gateway') {
    if (!agent.walletAddress) return setWallet(tx, actor, { id: agent.id, mode: 'gateway' })
    // Taking the address away instead would stop the test payments of an agent that works today.
    if (!(await findGatewayAddress(tx, policySchema.parse(agent.policy)))) throw phraseNotSaved()
  }
  await watchWallet(tx, agent)
  return agent
}

/** Has the indexer follow an agent's address on each network that it may pay on. */
async function watchWallet({ db, organizationId, now }: LedgerTx, agent: Agent): Promise<void> {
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

/** Lets the indexer finish with an address that no agent has any more. An archived agent's and a gateway's stay watched. */
async function retireWallet({ db, organizationId, now }: LedgerTx, address: string): Promise<void> {
  if (await db.agent.count({ where: { organizationId, walletAddress: address } })) return
  if (await isGatewayAddress(db, address)) return
  await db.wallet.updateMany({ where: { organizationId, address, retiredAt: null }, data: { retiredAt: now } })
}
