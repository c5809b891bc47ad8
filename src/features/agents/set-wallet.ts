import type { Actor } from '@/core/audit'
import { payableAddressSchema } from '@/core/schemas'
import type { Agent } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/transaction'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { requireUnarchivedAgent } from './agent'
import { changeAgent } from './change-agent'
import { retireWallet, watchWallet } from './watch-wallet'

export async function setWallet(tx: LedgerTx, actor: Actor, input: { id: string; address: string }): Promise<Agent> {
  const { id } = input
  const address = input.address.toLowerCase()
  const before = await requireUnarchivedAgent(tx, id)
  const was = before.walletAddress
  if (was === address) return before
  const agent = await tx.db.agent.update({ where: { id }, data: { walletAddress: address } })
  await watchWallet(tx, agent)
  if (was) await retireWallet(tx, was)
  tx.audit({ type: 'agent.wallet_registered', actor, agentId: id, subjectId: id, data: { address, was } })
  return agent
}

export const setWalletProcedure = adminProcedure
  .input(byIdSchema.extend({ address: payableAddressSchema }))
  .mutation(({ ctx, input }) => changeAgent(ctx, (tx) => setWallet(tx, ctx.actor, input)))
