import type { Books } from '../books/books'
import type { Need } from '../books/needs'
import type { CardRecordRow } from '../books/tables'
import { NOTHING_KNOWN } from './card-state'

/** Which authorization, or which transaction that has none. */
export interface CardSubject {
  stripeId: string
  cardId: string
}

/** Two organizations can share a Stripe account, and must not share a record. */
export function cardRecordId(organizationId: string, stripeId: string): string {
  return `${organizationId} ${stripeId}`
}

export function cardRecordNeed({ organizationId }: Books, { stripeId }: CardSubject): Need {
  return { kind: 'cardRecord', id: cardRecordId(organizationId, stripeId) }
}

/** The loaded record, or a new one for this agent. A record stays with its agent wherever its card goes. */
export function openCardRecord(books: Books, { stripeId, cardId }: CardSubject, agentId: string): CardRecordRow {
  const { organizationId, now: createdAt } = books
  const id = cardRecordId(organizationId, stripeId)
  const known = books.cardRecords.get(id)
  if (known) return known
  const record = { id, organizationId, stripeId, cardId, agentId, paymentId: null, state: NOTHING_KNOWN, createdAt }
  books.cardRecords.add(record)
  return record
}
