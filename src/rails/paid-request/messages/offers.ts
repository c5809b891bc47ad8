import type { MppOffer, PayableMppOffer } from '../../mpp/messages/offer'
import { splitHeader } from '../../mpp/messages/split-header'
import type { Challenge, X402Offer, PayableX402Offer } from '../../x402/messages/challenge'
import { invalidChallenge, readChallenge } from '../../x402/messages/read-challenge'

export type SellerOffer = X402Offer | MppOffer
export type PayableSellerOffer = PayableX402Offer | PayableMppOffer

export function isPayableOffer(offer: SellerOffer): offer is PayableSellerOffer {
  return offer.errors.length === 0
}

/** A 402 as it came: x402's decoded JSON, MPP's header, or both. */
export interface RawChallenges {
  paymentRequired?: unknown
  wwwAuthenticate?: string
}

export interface SellerOffers {
  /** x402's first, then MPP's. Each one's `index` is its place here. */
  offers: SellerOffer[]
  /** The seller's descriptions and its error. */
  texts: string[]
  /** Set if there is an x402 challenge that can be read. */
  x402?: Challenge
}

const MAX_MPP_HEADER_BYTES = 64 * 1024
const MAX_MPP_CHALLENGES = 100

/** The `now` for a reader that leaves it to someone else to judge whether a challenge has expired. */
export const BEFORE_ANY_EXPIRY = new Date(0)

/** Reads both protocols. It throws `invalid_challenge` only if neither can be read. */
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
  const x402 = hasMpp ? readIfSound(paymentRequired) : readChallenge(paymentRequired)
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

function readIfSound(paymentRequired: unknown): Challenge | undefined {
  try {
    return readChallenge(paymentRequired)
  } catch {
    return undefined
  }
}
