import type { Scope } from '../agents/agent'
import { findDenialIds } from '../payments/find-payments'

/** A try at paying, by the record that it left. */
export interface Attempt {
  kind: 'payment' | 'approval' | 'denial'
  id: string
}

export async function readLastAttempt(scope: Scope, agentId: string): Promise<Attempt | null> {
  const { db, organizationId } = scope
  const select = { id: true, createdAt: true }
  const newest = { where: { organizationId, agentId }, orderBy: { createdAt: 'desc' }, select } as const
  const [denialId] = await findDenialIds(scope, { agentId, limit: 1 })
  const [payment, approval, denial] = await Promise.all([
    db.payment.findFirst(newest),
    db.approval.findFirst(newest),
    denialId ? db.decision.findUnique({ where: { id: denialId }, select }) : null,
  ])
  const [last] = [
    payment && { kind: 'payment' as const, ...payment },
    approval && { kind: 'approval' as const, ...approval },
    denial && { kind: 'denial' as const, ...denial },
  ]
    .filter((attempt) => attempt !== null)
    .sort((one, other) => other.createdAt.getTime() - one.createdAt.getTime())
  return last ? { kind: last.kind, id: last.id } : null
}
