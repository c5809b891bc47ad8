import type { Actor } from '@/core/audit'
import type { LedgerTx } from '@/ledger/ledger'

/** Freezes the agents of a person or a team that is about to go, and with it what held them back. */
export async function freezeUnbound(
  tx: LedgerTx,
  actor: Actor,
  of: { memberId: string } | { teamId: string },
  cause: 'member_removed' | 'team_deleted',
): Promise<void> {
  const frozen = await tx.db.agent.updateManyAndReturn({
    where: { organizationId: tx.organizationId, ...of, frozenAt: null },
    data: { frozenAt: tx.now },
    select: { id: true, name: true },
  })
  for (const { id, name } of frozen)
    tx.audit({ type: 'agent.frozen', actor, agentId: id, subjectId: id, data: { name, cause } })
}
