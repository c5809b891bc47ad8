import type { Actor } from '@/core/audit'
import { fault, notFound } from '@/core/errors'
import type { Payment } from '@/generated/prisma/client'
import { auditPayment } from '../audit-payment'
import type { Books } from '../books/books'
import { isUnknownRefund } from '../payment-state'
import { confirmRefund, releaseRefund } from './end-refund'
import { loadRefund } from './open-refund'

export interface Resolution {
  id: string
  outcome: 'refunded' | 'not_refunded'
  note?: string
}

/** A person's word on a refund that Stripe has not shown. It is never sent again, and Stripe's later word still stands. */
export async function resolveRefund(books: Books, actor: Actor, { id, outcome, note }: Resolution): Promise<Payment> {
  const booked = await loadRefund(books, id)
  if (!booked) throw notFound('refund')
  const { payment } = booked
  if (!isUnknownRefund(payment)) throw fault('conflict', 'refund_known', "This refund's outcome is already known.")
  auditPayment(books, 'payment.resolved', actor, payment, { outcome, note: note || undefined })
  if (outcome === 'refunded') await confirmRefund(books, booked, actor, 'settled')
  else releaseRefund(books, booked, actor, 'resolved')
  return payment
}
