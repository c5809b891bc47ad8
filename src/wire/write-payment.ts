import type { Hex } from '@/core/networks'
import type { Authorization } from './authorization'
import type { Challenge, PayableOffer } from './challenge'
import { PAYMENT_HEADERS } from './headers'
import { encodeHeader, isJsonObject, type JsonObject } from './json'

export interface SignedAuthorization {
  signature: Hex
  authorization: Authorization
}

export interface PaymentHeader {
  name: string
  value: string
}

/** What common proxies take in one header. */
const SAFE_HEADER_BYTES = 8000

/** The header that pays an offer, in the version that the seller asked in. */
export function writePayment(challenge: Challenge, offer: PayableOffer, payload: SignedAuthorization): PaymentHeader {
  const { version: x402Version, resource, extensions } = challenge
  const name = PAYMENT_HEADERS[x402Version]
  if (x402Version === 1) {
    const { scheme, network } = offer.raw as JsonObject
    return { name, value: encodeHeader({ x402Version, scheme, network, payload }) }
  }
  const payment = { x402Version, resource, accepted: offer.raw, payload, extensions }
  const value = encodeHeader(payment)
  if (value.length <= SAFE_HEADER_BYTES || !isJsonObject(resource)) return { name, value }
  // A seller can send a longer header than it takes. It compares the offer and the extensions, but not its own prose.
  return { name, value: encodeHeader({ ...payment, resource: { url: resource.url } }) }
}
