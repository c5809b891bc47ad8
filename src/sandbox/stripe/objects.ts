import { randomBytes } from 'node:crypto'
import type Stripe from 'stripe'

// The fields of Stripe's objects that the stand-in keeps, typed by Stripe's own.

type Base = 'id' | 'object' | 'created'
type Amounts = 'amount' | 'currency' | 'merchant_amount' | 'merchant_currency'
type Authorized = Stripe.Issuing.Authorization

export type Card = Pick<Stripe.Issuing.Card, Base | 'livemode' | 'currency' | 'last4' | 'status' | 'type' | 'brand'> & {
  cardholder: { name: string }
}
export type Merchant = Pick<
  Authorized['merchant_data'],
  'network_id' | 'name' | 'category' | 'category_code' | 'country'
>
export type Asked = Pick<Authorized, Amounts>
export interface Outcome {
  approved: boolean
  reason: string
}

export interface Authorization extends Asked, Pick<Authorized, Base | 'livemode' | 'approved' | 'status' | 'metadata'> {
  card: Card
  merchant_data: Merchant
  pending_request: (Asked & { is_amount_controllable: boolean }) | null
  request_history: (Asked & Outcome & { created: number })[]
  transactions: Transaction[]
}

export interface Transaction extends Pick<Stripe.Issuing.Transaction, Base | Amounts | 'livemode' | 'type'> {
  card: string
  authorization: string | null
  merchant_data: Merchant
}

type ChargeFields = 'amount' | 'amount_captured' | 'amount_refunded' | 'currency' | 'captured' | 'paid' | 'status'
export interface Charge extends Pick<Stripe.Charge, Base | ChargeFields | 'livemode' | 'disputed' | 'refunded'> {
  customer: string | null
  payment_intent: string
}

export interface PaymentIntent extends Pick<
  Stripe.PaymentIntent,
  Base | 'livemode' | 'amount' | 'currency' | 'status'
> {
  customer: string | null
  latest_charge: string | null
}

export type RefundStatus = 'pending' | 'requires_action' | 'succeeded' | 'failed' | 'canceled'
export interface Refund extends Pick<Stripe.Refund, Base | 'amount' | 'currency' | 'metadata' | 'reason'> {
  charge: string
  payment_intent: string
  status: RefundStatus
}

export interface StripeEvent extends Pick<Stripe.Event, Base | 'livemode' | 'api_version' | 'type'> {
  data: { object: object }
}

export interface Answer {
  status: number
  body: object
}

/** All that an account holds, as plain JSON. Each list runs from the oldest. */
export interface AccountData {
  livemode: boolean
  secretKey: string
  restrictedKey: string
  /** The permissions of each restricted key. */
  keys: Record<string, string[]>
  realTimeSecret: string
  ordinarySecret: string
  cards: Card[]
  authorizations: Authorization[]
  transactions: Transaction[]
  charges: Charge[]
  paymentIntents: PaymentIntent[]
  refunds: Refund[]
  events: StripeEvent[]
}

export function stripeId(prefix: string): string {
  return `${prefix}_${randomBytes(12).toString('hex')}`
}
