import { randomInt } from 'node:crypto'
import { PERMISSIONS } from '@/rails/stripe/permissions'
import type { Fault } from './faults'
import { type AccountData, type Answer, type Card, type Charge, stripeId } from './objects'
import { Refunds } from './refunds'
import { Webhooks } from './webhooks'

export interface NewCharge {
  id?: string
  /** In cents. */
  amount: number
  currency?: string
  /** By default a new one. */
  customer?: string | null
  disputed?: boolean
}

/** What is kept under an idempotency key. It has no answer while its first request runs. */
export interface KeyUse {
  request: string
  atSeconds: number
  answer?: Answer
}

const newKey = (kind: 'rk' | 'sk', livemode: boolean): string => stripeId(`${kind}_${livemode ? 'live' : 'test'}`)

export function newAccountData(livemode: boolean): AccountData {
  const restrictedKey = newKey('rk', livemode)
  return {
    livemode,
    secretKey: newKey('sk', livemode),
    restrictedKey,
    keys: { [restrictedKey]: [...PERMISSIONS] },
    realTimeSecret: stripeId('whsec'),
    ordinarySecret: stripeId('whsec'),
    cards: [],
    authorizations: [],
    transactions: [],
    charges: [],
    paymentIntents: [],
    refunds: [],
    events: [],
  }
}

export class StripeAccount {
  readonly webhooks: Webhooks
  readonly refunds: Refunds
  readonly faults: Fault[] = []
  readonly requests: { method: string; path: string; idempotencyKey?: string }[] = []
  readonly keyUses = new Map<string, KeyUse>()

  constructor(
    readonly data: AccountData,
    readonly nowSeconds: () => number,
  ) {
    this.webhooks = new Webhooks(data, nowSeconds)
    this.refunds = new Refunds(data, this.webhooks, nowSeconds)
  }

  get secretKey(): string {
    return this.data.secretKey
  }

  /** With the permissions that the product asks for, and no others. */
  get restrictedKey(): string {
    return this.data.restrictedKey
  }

  issueKey(permissions: readonly string[]): string {
    const key = newKey('rk', this.data.livemode)
    this.data.keys[key] = [...permissions]
    return key
  }

  /** What each new object starts with. */
  stamp(prefix: string): { id: string; created: number; livemode: boolean } {
    return { id: stripeId(prefix), created: this.nowSeconds(), livemode: this.data.livemode }
  }

  addCard(given: Partial<Pick<Card, 'id' | 'currency' | 'status'>> = {}): Card {
    const card: Card = {
      ...this.stamp('ic'),
      object: 'issuing.card',
      brand: 'Visa',
      type: 'virtual',
      cardholder: { name: 'Cardholder' },
      currency: 'usd',
      last4: String(randomInt(10_000)).padStart(4, '0'),
      status: 'active',
      ...given,
    }
    this.data.cards.push(card)
    return card
  }

  /** A customer's payment, with its payment intent. */
  addCharge({ amount, currency = 'usd', customer = stripeId('cus'), ...given }: NewCharge): Charge {
    const paid = { amount, currency, customer, status: 'succeeded' as const }
    const intent = this.stamp('pi')
    const charge: Charge = {
      ...this.stamp('ch'),
      ...paid,
      object: 'charge',
      amount_captured: amount,
      amount_refunded: 0,
      captured: true,
      paid: true,
      refunded: false,
      disputed: false,
      payment_intent: intent.id,
      ...given,
    }
    this.data.charges.push(charge)
    this.data.paymentIntents.push({ ...intent, ...paid, object: 'payment_intent', latest_charge: charge.id })
    return charge
  }
}
