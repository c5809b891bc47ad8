import type { Address, Hex, TempoNetwork, Token } from '@/chains/networks'
import type { OfferError } from '../../x402/messages/challenge'

export interface MppSplit {
  payTo: Address
  amountMicros: bigint
  memo?: Hex
}

export interface MppChallenge {
  id: string
  realm: string
  /** The challenge in the form of a `WWW-Authenticate` header, which the credential must echo. */
  serialized: string
  credentialHeader: (typeof MPP_CREDENTIAL_HEADERS)[number]
  expiresAt?: Date
}

/** One `Payment` challenge, with the fields that could be read. Addresses are in lower case. */
export interface MppOffer {
  protocol: 'mpp'
  index: number
  errors: OfferError[]
  challenge?: MppChallenge
  network?: TempoNetwork
  token?: Token
  /** The whole price. `payTo` gets what is left after the splits. */
  amountMicros?: bigint
  payTo?: Address
  splits: MppSplit[]
  /** The seller pays the fee. */
  sponsored: boolean
  /** Always empty. An MPP challenge names only a realm, which is a label and need not be a host. */
  resources: string[]
}

export type PayableMppOffer = Required<MppOffer>

export function isPayableMpp(offer: MppOffer): offer is PayableMppOffer {
  return offer.errors.length === 0
}

export const MPP_CHALLENGE_HEADER = 'www-authenticate'
export const MPP_RECEIPT_HEADER = 'payment-receipt'
/** The only headers that a challenge may name for its credential. */
export const MPP_CREDENTIAL_HEADERS = ['authorization', 'payment-authorization'] as const

// Matches a quoted string, so as to skip it, or a scheme's name, which unlike a parameter has no "=" after it.
const QUOTED_OR_SCHEME = /"(?:[^"\\]|\\.)*"?|(?:^|,)[ \t]*([\w!#$%&'*+.^`|~-]+)(?=[ \t]*(?:,|$)|[ \t]+[^ \t=])/gs

interface HeaderChallenges {
  payment: string[]
  others: string[]
}

/** Splits a `WWW-Authenticate` header into its challenges. mppx would reject them all if one were malformed. */
export function splitHeader(header: string): HeaderChallenges {
  const starts = [...header.matchAll(QUOTED_OR_SCHEME)].filter(([, scheme]) => scheme !== undefined)
  const schemes: HeaderChallenges = { payment: [], others: [] }
  starts.forEach(({ index, 1: scheme }, position) => {
    const text = header
      .slice(index, starts[position + 1]?.index)
      .replace(/^,/, '')
      .trim()
    schemes[scheme?.toLowerCase() === 'payment' ? 'payment' : 'others'].push(text)
  })
  return schemes
}
