import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import { mayFreezeAgent } from '@/core/roles'
import type { Agent } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { adminProcedure, memberProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { requireAgent, requireUnarchivedAgent } from './agent'
import { changeAgent } from './change-agent'

export async function freezeAgent(tx: LedgerTx, actor: Actor, { id }: { id: string }): Promise<Agent> {
  const agent = await requireAgent(tx, id)
  if (agent.frozenAt) return agent
  tx.audit({ type: 'agent.frozen', actor, agentId: id, subjectId: id })
  return tx.db.agent.update({ where: { id }, data: { frozenAt: tx.now } })
}

export async function unfreezeAgent(tx: LedgerTx, actor: Actor, { id }: { id: string }): Promise<Agent> {
  const agent = await requireUnarchivedAgent(tx, id)
  if (!agent.frozenAt) return agent
  tx.audit({ type: 'agent.unfrozen', actor, agentId: id, subjectId: id })
  return tx.db.agent.update({ where: { id }, data: { frozenAt: null } })
}

export const freeze = memberProcedure.input(byIdSchema).mutation(({ ctx, input }) =>
  changeAgent(ctx, async (tx) => {
    if (!mayFreezeAgent(ctx.caller.member, await requireAgent(tx, input.id)))
      throw fault('forbidden', 'forbidden', 'A member can freeze only an agent that is linked to them.')
    return freezeAgent(tx, ctx.actor, input)
  }),
)

export const unfreeze = adminProcedure
  .input(byIdSchema)
  .mutation(({ ctx, input }) => changeAgent(ctx, (tx) => unfreezeAgent(tx, ctx.actor, input)))
