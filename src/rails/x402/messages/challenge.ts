import type { Address, X402Network } from '@/chains/networks'

export type X402Version = 1 | 2

/** Why an offer cannot be paid under any policy. */
export const OFFER_ERRORS = [
  'malformed_offer',
  'unsupported_scheme',
  'unsupported_transfer_method',
  'unsupported_payment_flow',
  'network_not_allowed',
  'asset_not_allowed',
  'invalid_amount',
  'invalid_pay_to',
  'foreign_domain',
  'challenge_expired',
] as const
export type OfferError = (typeof OFFER_ERRORS)[number]

/** One entry of a challenge's `accepts`, with the fields that could be read. An offer without errors is payable. */
export interface X402Offer {
  protocol: 'x402'
  index: number
  /** The entry as the seller sent it, which the payment must echo. */
  raw: unknown
  errors: OfferError[]
  network?: X402Network
  /** A positive number of USDC's base units. */
  amountMicros?: bigint
  /** In lower case. */
  payTo?: Address
  /** The seller takes the money before it does the work, and so also charges for its errors. */
  isUpfront?: boolean
  /** The offer's timeout, clamped to the shortest and longest validity that we sign. */
  validitySeconds: number
  /** Each resource that this offer or its challenge names, as written. */
  resources: string[]
}

export type PayableX402Offer = X402Offer & Required<Pick<X402Offer, 'network' | 'amountMicros' | 'payTo'>>

export function isPayable(offer: X402Offer): offer is PayableX402Offer {
  return offer.errors.length === 0
}

export interface Prose {
  /** The seller's descriptions and its error. */
  texts: string[]
  /** The descriptions of parameters and fields in the seller's schemas. */
  schemaTexts: string[]
}

export interface Challenge extends Prose {
  version: X402Version
  offers: X402Offer[]
  /** `resource` and `extensions` are as the seller sent them, since the payment must echo them. */
  resource?: unknown
  extensions?: unknown
}

/** `x-payment-required` is not part of the protocol, but some sellers use it. */
export const CHALLENGE_HEADERS = ['payment-required', 'x-payment-required'] as const
export const SIGN_IN_HEADER = 'sign-in-with-x'
export const PAYMENT_HEADERS: Record<X402Version, string> = { 1: 'x-payment', 2: 'payment-signature' }
export const SETTLEMENT_HEADERS: Record<X402Version, string> = { 1: 'x-payment-response', 2: 'payment-response' }
