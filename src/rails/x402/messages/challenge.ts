import type { Address, X402Network } from '@/chains/networks'

export type X402Version = 1 | 2

/** Why an offer cannot be paid under any policy. */
export type OfferError =
  | 'malformed_offer'
  | 'unsupported_scheme'
  | 'unsupported_transfer_method'
  | 'unsupported_payment_flow'
  | 'network_not_allowed'
  | 'asset_not_allowed'
  | 'invalid_amount'
  | 'invalid_pay_to'
  | 'foreign_domain'
  | 'challenge_expired'

/** One entry of `accepts`, with as many of its facts as could be read. It is payable when it has no errors. */
export interface X402Offer {
  protocol: 'x402'
  index: number
  /** As the seller sent it, to be echoed. */
  raw: unknown
  errors: OfferError[]
  network?: X402Network
  /** A positive number of USDC's base units. */
  amountMicros?: bigint
  /** In lower case. */
  payTo?: Address
  /** The seller takes the money before it does the work, and so also charges for its errors. */
  isUpfront?: boolean
  /** The offer's timeout, kept between the least and the most that we sign. */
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
  /** The descriptions in its schemas, which tell of parameters and fields. */
  schemaTexts: string[]
}

export interface Challenge extends Prose {
  version: X402Version
  offers: X402Offer[]
  /** As the seller sent them, to be echoed. */
  resource?: unknown
  extensions?: unknown
}
