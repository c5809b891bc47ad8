import { z } from 'zod'
import type { Hex, X402Network } from '@/chains/networks'
import { hexSchema } from '@/core/schemas'
import { encodeHeader, isJsonObject, type JsonObject } from '../../paid-request/messages/json'
import { type Challenge, type PayableX402Offer, PAYMENT_HEADERS } from './challenge'

/** An EIP-3009 authorization as x402 carries it: every field is a string. */
const authorizationSchema = z.object({
  from: hexSchema,
  to: hexSchema,
  value: z.string(),
  validAfter: z.string(),
  validBefore: z.string(),
  nonce: hexSchema,
})
export type Authorization = z.infer<typeof authorizationSchema>

const TYPES = {
  TransferWithAuthorization: [
    { name: 'from', type: 'address' },
    { name: 'to', type: 'address' },
    { name: 'value', type: 'uint256' },
    { name: 'validAfter', type: 'uint256' },
    { name: 'validBefore', type: 'uint256' },
    { name: 'nonce', type: 'bytes32' },
  ],
} as const

export const typedAuthorizationSchema = z.object({
  domain: z.object({ name: z.string(), version: z.string(), chainId: z.number(), verifyingContract: hexSchema }),
  types: z.object({ TransferWithAuthorization: z.array(z.object({ name: z.string(), type: z.string() })).readonly() }),
  primaryType: z.literal('TransferWithAuthorization'),
  message: authorizationSchema,
})
export type TypedAuthorization = z.infer<typeof typedAuthorizationSchema>

/** The EIP-712 data to sign. The domain always comes from our table of networks, never from the seller. */
export function toTypedAuthorization({ chainId, usdc }: X402Network, message: Authorization): TypedAuthorization {
  return {
    domain: { name: usdc.name, version: usdc.version, chainId, verifyingContract: usdc.address },
    types: TYPES,
    primaryType: 'TransferWithAuthorization',
    message,
  }
}

export interface SignedAuthorization {
  signature: Hex
  authorization: Authorization
}

export interface PaymentHeader {
  name: string
  value: string
}

/** The longest header that common proxies accept. */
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
  // Drop the resource's description from a header that may be too long. A seller checks only the offer and extensions.
  return { name, value: encodeHeader({ ...payment, resource: { url: resource.url } }) }
}

function withoutLongDescription(resource: unknown): unknown {
  if (!isJsonObject(resource) || typeof resource.description !== 'string') return resource
  // Measure in bytes, since a facilitator may count those.
  const isLong = Buffer.byteLength(resource.description) > MAX_DESCRIPTION_CHARACTERS
  return isLong ? { ...resource, description: undefined } : resource
}

/** Fills in the `payment-identifier` extension, with which a seller answers a repeated payment from its cache. */
function withPaymentId(extensions: unknown, id: string): unknown {
  if (!isJsonObject(extensions)) return extensions
  const declared = extensions[PAYMENT_IDENTIFIER]
  if (!isJsonObject(declared) || !isJsonObject(declared.info)) return extensions
  return { ...extensions, [PAYMENT_IDENTIFIER]: { ...declared, info: { id, ...declared.info } } }
}
