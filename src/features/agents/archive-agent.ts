import type { Actor } from '@/core/audit'
import type { Agent } from '@/generated/prisma/client'
import { endApprovals } from '@/ledger/approvals'
import type { LedgerTx } from '@/ledger/ledger'
import { endMandates } from '@/ledger/mandates'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { requireAgent } from './agent'
import { changeAgent } from './change-agent'

/** Freezes it for good. Its keys stay, since receipts for its last payments are still taken. */
export async function archiveAgent(tx: LedgerTx, actor: Actor, { id }: { id: string }): Promise<Agent> {
  const agent = await requireAgent(tx, id)
  if (agent.archivedAt) return agent
  tx.audit({ type: 'agent.archived', actor, agentId: id, subjectId: id, data: { name: agent.name } })
  await endApprovals(tx.books, (approval) => approval.agentId === id, 'agent_archived', actor)
  await endMandates(tx, { agentId: id }, 'agent_archived', actor)
  return tx.db.agent.update({ where: { id }, data: { archivedAt: tx.now, frozenAt: agent.frozenAt ?? tx.now } })
}

export const archive = adminProcedure
  .input(byIdSchema)
  .mutation(({ ctx, input }) => changeAgent(ctx, (tx) => archiveAgent(tx, ctx.actor, input)))
