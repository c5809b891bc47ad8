import { notFound } from '@/core/errors'
import type { LedgerTx } from '@/ledger/transaction'
import type { Holder } from '@/policy/rules/rule'
import { requireUnarchivedAgent } from '../agents/agent'

/** Makes sure that a holder of rules is the organization's own, and can still be changed. */
export async function requireHolder(tx: LedgerTx, { scope, scopeId: id }: Holder): Promise<void> {
  const { db, organizationId } = tx
  if (scope === 'agent') await requireUnarchivedAgent(tx, id)
  if (scope === 'team' && !(await db.team.count({ where: { id, organizationId, deletedAt: null } })))
    throw notFound('team')
  if (scope === 'org' && id !== organizationId) throw notFound('organization')
}
