import type { HttpResponse } from '@/http/response'
import { BEFORE_ANY_EXPIRY, type RawChallenges, readOffers } from '@/rails/paid-request/messages/offers'
import type { Allowed } from '../agent-api'
import type { AllowedRequest } from '../send-request'
import type { Signer } from '../signer'
import { mpp } from './mpp'
import { NOT_OFFERED, type Quote, type Scheme, signingRefused } from './scheme'
import { x402 } from './x402'

export const SCHEMES: readonly Scheme[] = [x402, mpp]

export function schemeOf({ protocol }: Allowed): Scheme {
  const scheme = SCHEMES.find((known) => known.protocol === protocol)
  if (!scheme) throw signingRefused(NOT_OFFERED)
  return scheme
}

/** Reads the offers of a 402 response. One scheme's broken challenge is an error only if no other has a challenge. */
export async function readQuote(request: AllowedRequest, response: HttpResponse): Promise<Quote> {
  const found: Record<string, unknown> = {}
  const errors: unknown[] = []
  for (const scheme of SCHEMES) {
    try {
      found[scheme.challengeField] = await scheme.findChallenge(response)
    } catch (error) {
      errors.push(error)
    }
  }
  response.discard()
  if (errors.length > 0 && Object.values(found).every((challenge) => challenge === undefined)) throw errors[0]
  // The server and the chain judge expiry. A payment that comes too late moves no money.
  const offers = await readOffers(found, BEFORE_ANY_EXPIRY)
  const readable = SCHEMES.filter((scheme) => scheme.wasRead(offers))
  return { status: 'payment_required', request, raw: challengesOf(readable, found), ...offers }
}

/** The challenges to show the server: only those that the signer can sign. Throws if that leaves none. */
export function signableChallenges({ raw }: Quote, signer: Signer | undefined): RawChallenges {
  const offered = SCHEMES.filter(({ challengeField }) => raw[challengeField] !== undefined)
  const errors = offered.map((scheme) => signer && scheme.checkSigner?.(signer))
  const signable = offered.filter((_, index) => !errors[index])
  if (signable.length === 0 && errors[0]) throw errors[0]
  return challengesOf(signable, raw)
}

function challengesOf(schemes: Scheme[], raw: RawChallenges): RawChallenges {
  return Object.fromEntries(schemes.map(({ challengeField }) => [challengeField, raw[challengeField]]))
}
