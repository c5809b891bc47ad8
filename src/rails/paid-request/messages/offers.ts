import { hostOf } from '@/core/hosts'
import { type MppOffer, type PayableMppOffer, splitHeader } from '../../mpp/messages/offer'
import type { Challenge, PayableX402Offer, X402Offer } from '../../x402/messages/challenge'
import { invalidChallenge, readChallenge } from '../../x402/messages/read-challenge'

export type SellerOffer = X402Offer | MppOffer
export type PayableSellerOffer = PayableX402Offer | PayableMppOffer

export function isPayableOffer(offer: SellerOffer): offer is PayableSellerOffer {
  return offer.errors.length === 0
}

/** The challenges of a 402 response as the seller sent them: x402's decoded JSON, MPP's header, or both. */
export interface RawChallenges {
  paymentRequired?: unknown
  wwwAuthenticate?: string
}

export interface SellerOffers {
  /** x402's offers, then MPP's. An offer's `index` is its position in this list. */
  offers: SellerOffer[]
  /** The seller's descriptions and its error. */
  texts: string[]
  /** Set if there is an x402 challenge that can be read. */
  x402?: Challenge
}

const MAX_MPP_HEADER_BYTES = 64 * 1024
const MAX_MPP_CHALLENGES = 100

/** Pass this as `now` to read offers without judging whether they have expired. */
export const BEFORE_ANY_EXPIRY = new Date(0)

/** Reads the offers of both protocols. Throws `invalid_challenge` only if neither challenge can be read. */
export async function readOffers(
  { paymentRequired, wwwAuthenticate }: RawChallenges,
  now: Date,
): Promise<SellerOffers> {
  const isTooLarge = wwwAuthenticate !== undefined && Buffer.byteLength(wwwAuthenticate) > MAX_MPP_HEADER_BYTES
  const challenges = wwwAuthenticate === undefined || isTooLarge ? [] : splitHeader(wwwAuthenticate).payment
  const isPastLimit = isTooLarge || challenges.length > MAX_MPP_CHALLENGES
  const hasMpp = isPastLimit || challenges.length > 0
  if (wwwAuthenticate !== undefined && paymentRequired === undefined && !hasMpp) {
    throw invalidChallenge('has no Payment scheme in its WWW-Authenticate header')
  }
  const x402 = hasMpp ? readIfValid(paymentRequired) : readChallenge(paymentRequired)
  if (x402 && (isPastLimit || !hasMpp)) return { offers: x402.offers, texts: x402.texts, x402 }
  if (isTooLarge) throw invalidChallenge(`has a header larger than the limit of ${MAX_MPP_HEADER_BYTES / 1024} KB`)
  if (isPastLimit) throw invalidChallenge(`has more than the limit of ${MAX_MPP_CHALLENGES} MPP offers`)

  const offers: SellerOffer[] = [...(x402?.offers ?? [])]
  const texts = [...(x402?.texts ?? [])]
  // Only a process that meets MPP loads mppx.
  const { readMppOffer } = await import('../../mpp/messages/read-mpp-offer')
  for (const text of challenges) offers.push(readMppOffer(text, offers.length, now, texts))
  return { offers, texts, x402 }
}

function readIfValid(paymentRequired: unknown): Challenge | undefined {
  try {
    return readChallenge(paymentRequired)
  } catch {
    return undefined
  }
}

/** An MCP server names its tools like `mcp://tool/NAME`, which has no host in it. */
export function isMcpResource(resource: string): boolean {
  return /^mcp:\/\//i.test(resource)
}

/** Whether a resource that a seller names is on the host that answered. A relative URL and an `mcp:` one always are. */
export function isOnHost(resource: string, answered: URL): boolean {
  if (resource === answered.href || isMcpResource(resource)) return true
  const named = URL.parse(resource, answered.href)
  // Compare under the URL scheme that answered: a seller behind a proxy writes http://host:443 for https://host.
  const origin = named && URL.parse(`${answered.protocol}//${named.host}`)
  return origin !== null && hostOf(origin) === hostOf(answered)
}
