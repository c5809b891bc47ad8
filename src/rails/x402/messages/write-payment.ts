import type { Hex } from '@/chains/networks'
import { encodeHeader, isJsonObject, type JsonObject } from '../../paid-request/messages/json'
import type { Authorization } from './authorization'
import type { Challenge, PayableX402Offer } from './challenge'
import { PAYMENT_HEADERS } from './headers'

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
/** Coinbase's facilitator refuses a payment that echoes a longer description. */
const MAX_DESCRIPTION_CHARACTERS = 500
const PAYMENT_IDENTIFIER = 'payment-identifier'

/** The header that pays an offer, in the version that the seller asked in. `paymentId` is the same for each retry. */
export function writePayment(
  challenge: Challenge,
  offer: PayableX402Offer,
  payload: SignedAuthorization,
  paymentId: string,
): PaymentHeader {
  const x402Version = challenge.version
  const name = PAYMENT_HEADERS[x402Version]
  if (x402Version === 1) {
    const { scheme, network } = offer.raw as JsonObject
    return { name, value: encodeHeader({ x402Version, scheme, network, payload }) }
  }
  const resource = withoutLongDescription(challenge.resource)
  const extensions = withPaymentId(challenge.extensions, paymentId)
  const payment = { x402Version, resource, accepted: offer.raw, payload, extensions }
  const value = encodeHeader(payment)
  if (value.length <= SAFE_HEADER_BYTES || !isJsonObject(resource)) return { name, value }
  // A seller can send a longer header than it takes. It compares the offer and the extensions, but not its own prose.
  return { name, value: encodeHeader({ ...payment, resource: { url: resource.url } }) }
}

function withoutLongDescription(resource: unknown): unknown {
  if (!isJsonObject(resource) || typeof resource.description !== 'string') return resource
  // In bytes, since a facilitator may count those.
  const isLong = Buffer.byteLength(resource.description) > MAX_DESCRIPTION_CHARACTERS
  return isLong ? { ...resource, description: undefined } : resource
}

/** A seller that declares this extension gives its stored answer to a repeat of the id. */
function withPaymentId(extensions: unknown, id: string): unknown {
  if (!isJsonObject(extensions)) return extensions
  const declared = extensions[PAYMENT_IDENTIFIER]
  if (!isJsonObject(declared) || !isJsonObject(declared.info)) return extensions
  return { ...extensions, [PAYMENT_IDENTIFIER]: { ...declared, info: { id, ...declared.info } } }
}
