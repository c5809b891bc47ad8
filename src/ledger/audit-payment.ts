import type { Actor, AuditType } from '@/core/audit'
import type { Payment } from '@/generated/prisma/client'
import type { Books } from './books/books'
import { describeTerms } from './payment-state'

export function auditPayment(books: Books, type: AuditType, actor: Actor, payment: Payment, data?: object): void {
  const about = { intentId: payment.id, ...describeTerms(payment), ...data }
  books.audit({ type, actor, agentId: payment.agentId, subjectId: payment.id, data: about })
}
