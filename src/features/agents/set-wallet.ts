import { z } from 'zod'
import { payableAddressSchema } from '@/chains/addresses'
import type { Actor } from '@/core/audit'
import type { Agent, WalletMode } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { requireAccount } from '@/rails/x402/cdp/accounts'
import { requireCredentials } from '@/rails/x402/cdp/connection'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { requireUnarchivedAgent } from './agent'
import { changeAgent } from './change-agent'
import { retireWallet, watchWallet } from './watch-wallet'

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

export const setWalletProcedure = adminProcedure
  .input(byIdSchema.extend({ address: payableAddressSchema, mode: walletModeSchema.optional() }))
  .mutation(async ({ ctx, input }) => {
    const { services, organizationId } = ctx
    if (input.mode === 'cdp')
      await requireAccount(services.settings, await requireCredentials(services, organizationId), input.address)
    return changeAgent(ctx, (tx) => setWallet(tx, ctx.actor, input))
  })
