import type { Actor } from '@/core/audit'
import type { Agent } from '@/generated/prisma/client'
import type { LedgerTx } from './transaction'

/** Freezes those of the agents that are set to freeze when money moves without our approval. */
export async function freezeWary(
  tx: LedgerTx,
  agents: Agent[],
  actor: Actor,
  evidence: { transferId: string } | { intentId: string },
): Promise<void> {
  const wary = agents.filter((agent) => agent.freezeOnOutOfPolicy && !agent.frozenAt && !agent.archivedAt)
  if (wary.length === 0) return
  await tx.db.agent.updateMany({ where: { id: { in: wary.map(({ id }) => id) } }, data: { frozenAt: tx.now } })
  tx.settingsChanged()
  for (const { id, name } of wary) {
    const data = { name, cause: 'out_of_policy', ...evidence }
    tx.audit({ type: 'agent.frozen', actor, agentId: id, subjectId: id, data })
  }
}
