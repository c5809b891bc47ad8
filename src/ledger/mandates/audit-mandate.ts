import type { Actor, AuditType } from '@/core/audit'
import { formatUsd } from '@/core/money'
import type { Mandate } from '@/generated/prisma/client'
import type { Books } from '../books/books'

export function auditMandate(
  books: Books,
  type: Extract<AuditType, `mandate.${string}`>,
  actor: Actor,
  mandate: Mandate,
  more?: object,
): void {
  const { id: mandateId, agentId, status, money, methods } = mandate
  const figures = { maxUsd: formatUsd(mandate.maxMicros), spentUsd: formatUsd(mandate.spentMicros) }
  const data = { mandateId, status, money, ...figures, methods, expiresAt: mandate.expiresAt.toISOString(), ...more }
  books.audit({ type, actor, agentId, subjectId: mandateId, data })
}
