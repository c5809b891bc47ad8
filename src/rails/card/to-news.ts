import { MICROS_PER_USD } from '@/core/money'
import type { MoneyKind } from '@/core/networks'
import type { CardNews } from '@/ledger/cards/card-news'
import type { Snapshot } from '@/ledger/cards/card-state'
import type { AuthorizationRequest, Movement, Transaction } from './schemas'

/** A pump asks for a token amount before it knows the price, and Stripe holds more. */
export const FUEL_PUMP = { categoryCode: '5542', tokenMicros: MICROS_PER_USD, heldMicros: 100n * MICROS_PER_USD }

type Authorization = Omit<AuthorizationRequest, 'pending_request'>

export interface Spender {
  agentId: string
  money: MoneyKind
}

export function isAtFuelPump({ merchant_data: merchant }: Movement): boolean {
  return merchant.category_code === FUEL_PUMP.categoryCode
}

export function merchantNameOf({ merchant_data: merchant, card }: Movement): string {
  return merchant.name ?? merchant.network_id ?? card
}

export function toSpend({ merchant_data: merchant }: Movement, spender: Spender, micros: bigint): CardNews['spend'] {
  return {
    agentId: spender.agentId,
    money: spender.money,
    method: 'stripe.card',
    reserveMicros: micros,
    judgeMicros: micros,
    isNewPayment: true,
    defects: [],
    payees: merchant.network_id ? [merchant.network_id] : [],
    merchantCategory: merchant.category,
    merchantCategoryCode: merchant.category_code,
    merchantCountry: merchant.country?.toUpperCase(),
  }
}

/** A declined increment leaves the earlier hold. */
export function wasApproved({ approved, request_history: history }: Authorization): boolean {
  return approved || history.some((request) => request.approved)
}

function toSnapshot(authorization: Authorization): Snapshot {
  const { status, amount, request_history: history } = authorization
  return {
    status,
    approved: wasApproved(authorization),
    amountMicros: `${amount}`,
    isProvisional: status === 'pending' && isAtFuelPump(authorization) && amount === FUEL_PUMP.tokenMicros,
    history: history.map((request) => ({ approved: request.approved, amountMicros: `${request.amount}` })),
  }
}

const isCapture = ({ type, amount }: Transaction): boolean => type === 'capture' && amount < 0n

function toCaptures(transactions: Transaction[]): Pick<CardNews, 'captures' | 'capturedAt'> {
  const captures = transactions.filter(isCapture)
  return {
    captures: Object.fromEntries(captures.map(({ id, amount }) => [id, `${-amount}`])),
    capturedAt: Object.fromEntries(captures.map(({ id, created }) => [id, created])),
  }
}

/** What was forced through a declined authorization began with its first capture. */
export function beginningOf(authorization: Authorization): Date {
  const times = authorization.transactions.filter(isCapture).map(({ created }) => created.getTime())
  return wasApproved(authorization) || times.length === 0 ? authorization.created : new Date(Math.min(...times))
}

function aboutMerchant(movement: Movement, spender: Spender): Pick<CardNews, 'cardId' | 'spend' | 'merchantName'> {
  return { cardId: movement.card, spend: toSpend(movement, spender, 0n), merchantName: merchantNameOf(movement) }
}

export function newsOfAuthorization(authorization: Authorization, spender: Spender): CardNews {
  return {
    ...aboutMerchant(authorization, spender),
    stripeId: authorization.id,
    snapshot: toSnapshot(authorization),
    ...toCaptures(authorization.transactions),
    createdAt: beginningOf(authorization),
  }
}

export function newsOfCapture(capture: Transaction, spender: Spender): CardNews {
  return {
    ...aboutMerchant(capture, spender),
    stripeId: capture.authorization ?? capture.id,
    ...toCaptures([capture]),
    createdAt: capture.created,
  }
}
