import type { Actor } from '@/core/audit'
import { fault, notFound } from '@/core/errors'
import { formatUsd } from '@/core/money'
import { auditPayment } from './audit-payment'
import type { Books } from './books/books'

/** The money still counts as spend. If more moves on the same payment without approval, it is unseen again. */
export async function markPaymentSeen(books: Books, actor: Actor, id: string): Promise<void> {
  await books.load([{ kind: 'payment', id }])
  const payment = books.payments.get(id)
  if (!payment) throw notFound('payment')
  const { unapprovedMicros, seenMicros } = payment
  if (!unapprovedMicros) throw fault('conflict', 'payment_approved', 'No part of this payment moved without approval.')
  if (seenMicros >= unapprovedMicros) return
  books.payments.update(payment, { seenMicros: unapprovedMicros })
  auditPayment(books, 'payment.marked_seen', actor, payment, { unapprovedUsd: formatUsd(unapprovedMicros) })
}
