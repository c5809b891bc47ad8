import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import { idSchema } from '@/core/schemas'
import type { Transfer } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { markTransferExpected } from '@/ledger/out-of-policy'
import { MAX_AGENTS } from '../agents/create-agent'
import { unfreezeAgent } from '../agents/freeze-agent'
import { readNamesIn } from '../agents/names'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { findFrozenAgents } from './frozen-agents'
import { toTransferView } from './view'

const inputSchema = byIdSchema.extend({
  /** From `transfers.frozenAgents`. */
  unfreezeAgentIds: z.array(idSchema).max(MAX_AGENTS).default([]),
})

/** Does nothing at all if more money has left, or an agent was frozen for another cause, since the admin looked. */
async function markAndUnfreeze(
  tx: LedgerTx,
  actor: Actor,
  { id, unfreezeAgentIds }: z.output<typeof inputSchema>,
): Promise<Transfer> {
  const transfer = await markTransferExpected(tx, actor, id)
  if (unfreezeAgentIds.length === 0) return transfer
  const frozen = await findFrozenAgents(tx, transfer)
  const mayUnfreeze = new Set(frozen.filter((agent) => agent.mayUnfreeze).map((agent) => agent.id))
  const { db, organizationId } = tx
  // One that is active already needs nothing, so the same call can be repeated.
  const active = await db.agent.findMany({
    where: { organizationId, id: { in: unfreezeAgentIds }, frozenAt: null },
    select: { id: true },
  })
  const activeIds = new Set(active.map((agent) => agent.id))
  for (const agentId of unfreezeAgentIds.filter((one) => !activeIds.has(one))) {
    if (!mayUnfreeze.has(agentId)) {
      const message = `Nothing was changed: ${agentId} is not an agent that only this transfer keeps frozen.`
      throw fault('conflict', 'frozen_for_another_cause', message)
    }
    await unfreezeAgent(tx, actor, { id: agentId })
    tx.settingsChanged()
  }
  return transfer
}

export const markExpected = adminProcedure.input(inputSchema).mutation(async ({ ctx, input }) => {
  const transfer = await ctx.ledger.record((tx) => markAndUnfreeze(tx, ctx.actor, input))
  return toTransferView(transfer, await readNamesIn(ctx, [transfer]))
})
