import type { SpendingCaller } from '@/core/caller'
import type { HoldCode, PaymentErrorCode } from '@/core/reasons'
import type { Approval, Payment } from '@/generated/prisma/client'
import type { MoneyKind } from '@/core/money'
import type { WebhookAnswer } from '@/policy/decision'
import type { Spend } from '@/policy/spend'
import { Books } from '../books/books'
import type { WebhookSettings } from '../books/settings'
import type { DecisionDetail, DenialView, NamedRule } from './decisions'

// What a rail asks of the ledger, and what it can be answered.

/** One way to pay for a purchase. */
export interface Offer {
  /** On a network that we do not know, it has no kind of money, and is recorded under the agent's main one. */
  spend: Omit<Spend, 'money'> & { money?: MoneyKind }
  /** Why it cannot be paid under any policy, in its rail's own codes. These are finer than the spend's `defects`. */
  errors: string[]
  /** The seller made more offers than a decision judges, and this is not among the best. */
  isPassedOver?: boolean
  /** A further such code, for an error that depends on the agent's settings or on the time. */
  findError?(books: Books): string | undefined
  /** What its rail stores on the payment. It runs under the lock, so it makes no network call. */
  prepare?(books: Books, purchase: Purchase): Partial<Payment>
}

export interface Purchase {
  caller: SpendingCaller
  idempotencyKey: string
  /** The same for the same request of the same agent, and for no other. */
  fingerprint: string
  /** Headers may name an end user, so an earlier payment is handed out again only to a request with the same. */
  headersHash?: string
  /** The client made the key up, so a retry may come with another. It is then recognized by its fingerprint. */
  keyGenerated: boolean
  /** The agent wants another payment, although one for the same request is in doubt. */
  payAgain: boolean
  /** Names the process that asks, which tells its parallel calls from another process's retry. */
  clientId?: string
  /** Its agent's daily quota of payments. Left out for payments that no agent can ask for, and so cannot loop. */
  quotaMb?: number
  /** At least one, in the seller's order. */
  offers: Offer[]
  detail: Pick<DecisionDetail, 'resource' | 'context' | 'sellerText' | 'refund'>
  /** Set once it has waited for another client's payments. */
  arrivedAt?: Date
  /** Set once the decision webhook has answered. The webhook saw one offer, and no other is chosen after that. */
  consulted?: { offerIndex: number; answer: WebhookAnswer }
  /** Set where its key is being renewed: the payment that was released. */
  replaces?: Payment
}

/** With `admitsHost`, a person approved its host, which is to join `allowHosts`. */
export interface Allowed {
  kind: 'allowed'
  payment: Payment
  offerIndex: number
  admitsHost?: boolean
}

export interface Replayed {
  kind: 'replayed'
  payment: Payment
}

export interface Held {
  kind: 'held'
  approval: Approval
  thresholdMicros?: bigint
  rules: NamedRule[]
}

export interface Denied {
  kind: 'denied'
  offerIndex: number
  amountMicros: bigint
  denials: DenialView[]
  rules: NamedRule[]
  offers?: DecisionDetail['offers']
}

/** Something other than the policy stands in the way, such as an earlier payment or approval. */
export interface PurchaseError {
  kind: 'error'
  code: PaymentErrorCode
  payment?: Payment
  approval?: Approval
  /** The earlier payment was for the same request with other headers. */
  hasOtherHeaders?: boolean
}

export type Unpaid = Held | Denied | PurchaseError
export type PurchaseResult = Allowed | Replayed | Unpaid

/** A payment that the policy does not deny, to put to the organization's decision webhook. */
export interface Question {
  webhook: WebhookSettings
  caller: SpendingCaller
  agentName: string
  idempotencyKey: string
  spend: Spend
  /** What holds it already, even if an approval or a mandate would let it through. */
  holds: HoldCode[]
  detail: DecisionDetail
}

/** The ledger cannot answer yet. The purchase is submitted again once this has been done without the lock. */
export type Pause =
  | { kind: 'consult'; question: Question; offerIndex: number }
  /** Another client has the same request open, and may be dead. Wait until these payments show that it is, or is not. */
  | { kind: 'wait'; paymentIds: string[] }
