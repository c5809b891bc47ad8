import type { ReasonCode } from '@/core/reasons'
import type { Purchase } from '../purchase/purchase'
import type { Question } from '../webhook/question'
import type { CardNews } from './card-news'
import type { CardSubject } from './card-record'

/**
 * Stripe's question, as a purchase with one candidate: the amount asked, or the increase. Its fingerprint names the card
 * and the merchant, which is what an approval is for.
 */
export interface CardRequest extends Purchase, CardSubject {
  eventId: string
  /** Differs for each delivery of the event. */
  attemptId: string
  /** How many requests Stripe's history of the authorization holds so far. */
  historyLength: number
  /** What Stripe says is already authorized. */
  priorMicros: bigint
  /** What a further request shows of the earlier ones, whose own events may not have come yet. */
  news?: CardNews
  /** Where Stripe would hold more than it asks, as at a fuel pump: how much, and whether we may name less. */
  wouldHold?: { micros: bigint; isControllable: boolean }
  /** Whether Stripe has been told no already, because the deadline passed. */
  isLate(): boolean
}

export interface CardAnswer {
  kind: 'answered'
  /** Undefined for a decline. */
  approvedMicros?: bigint
  reasons: ReasonCode[]
  intentId?: string
  approvalId?: string
  observed?: Question
}
