import type { Address, Hex, TempoNetwork, Token } from '@/chains/networks'
import type { OfferError } from '../../x402/messages/challenge'
import type { MPP_CREDENTIAL_HEADERS } from '../../x402/messages/headers'

export interface MppSplit {
  payTo: Address
  amountMicros: bigint
  memo?: Hex
}

export interface MppChallenge {
  id: string
  realm: string
  /** As a `WWW-Authenticate` header has it, to be echoed. */
  serialized: string
  credentialHeader: (typeof MPP_CREDENTIAL_HEADERS)[number]
  expiresAt?: Date
}

/** One `Payment` challenge, with as many of its facts as could be read. Addresses are in lower case. */
export interface MppOffer {
  protocol: 'mpp'
  index: number
  errors: OfferError[]
  challenge?: MppChallenge
  network?: TempoNetwork
  token?: Token
  /** The whole price, of which `payTo` gets what the splits leave. */
  amountMicros?: bigint
  payTo?: Address
  splits: MppSplit[]
  /** The seller pays the fee. */
  sponsored: boolean
  /** Always empty: a realm is a label, and need not be a host. */
  resources: string[]
}

export type PayableMppOffer = Required<MppOffer>

export function isPayableMpp(offer: MppOffer): offer is PayableMppOffer {
  return offer.errors.length === 0
}
