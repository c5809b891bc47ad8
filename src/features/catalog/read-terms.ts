import { Readable } from 'node:stream'
import { fault } from '@/core/errors'
import { hostOf } from '@/core/hosts'
import { MAX_CHALLENGE_BYTES } from '@/core/limits'
import { SECOND_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import { splitHeader } from '@/rails/mpp/messages/split-header'
import { isJsonObject } from '@/rails/paid-request/messages/json'
import { readOffers } from '@/rails/paid-request/messages/offers'
import { isOnHost } from '@/rails/paid-request/messages/resource'
import { decodeChallenge } from '@/rails/x402/messages/decode-challenge'
import { CHALLENGE_HEADERS, MPP_CHALLENGE_HEADER } from '@/rails/x402/messages/headers'
import { challengeTooLarge } from '@/rails/x402/messages/read-challenge'
import { type Terms, toTerms } from './endpoint'
import { fetchGuarded } from './fetch-guarded'
import type { EndpointAddress } from './schemas'

const LIMITS = {
  timeoutMs: 10 * SECOND_MS,
  maxAnswerBytes: MAX_CHALLENGE_BYTES,
  // In base64, and beside other headers.
  maxHeaderBytes: 2 * MAX_CHALLENGE_BYTES,
}

/** Asks an endpoint for its 402, and pays nothing. A fault says why it is of no use. */
export async function readTerms(
  services: Services,
  organizationId: string,
  endpoint: EndpointAddress,
  stop?: AbortSignal,
): Promise<Terms> {
  const { url, status, headers, body } = await fetchGuarded(services, organizationId, { ...endpoint, ...LIMITS, stop })
  if (hostOf(url) !== hostOf(endpoint.url))
    throw fault('invalid', 'redirected', `It redirects to ${hostOf(url)}, which is another seller. Add that one.`)
  if (status !== 402) {
    const hint = endpoint.method === 'GET' && [404, 405].includes(status) ? ' It may take POST.' : ''
    throw fault('invalid', 'not_paid', `It answered ${status}, and did not ask for a payment with a 402.${hint}`)
  }
  const header = headers[MPP_CHALLENGE_HEADER]
  const wwwAuthenticate = header && splitHeader(header).payment.length > 0 ? header : undefined
  const challengeHeaders = Object.fromEntries(CHALLENGE_HEADERS.map((name) => [name, String(headers[name] ?? '')]))
  const paymentRequired = await decodeChallenge(challengeHeaders, () => {
    if (!body) throw challengeTooLarge()
    return Readable.from([body])
  }).catch((error: unknown) => {
    // An MPP seller's body need be no challenge.
    if (!wwwAuthenticate) throw error
  })
  const { offers, texts, x402 } = await readOffers({ paymentRequired, wwwAuthenticate }, await services.ledger.now())
  const own = offers.filter(({ resources }) => resources.every((named) => isOnHost(named, url)))
  const described = describe([x402?.resource, ...own.map((offer) => offer.protocol === 'x402' && offer.raw)])
  const terms = toTerms(own, described || (texts[x402?.texts.length ?? 0] ?? ''))
  if (terms) return terms
  if (toTerms(offers, '')) throw fault('invalid', 'resource_host_mismatch', 'Its 402 sells a resource of another host.')
  const errors = [...new Set(offers.flatMap((offer) => offer.errors))].join(', ')
  const message = `Its 402 has no offer that can be paid in USDC on Base or a stablecoin on Tempo${errors && ` (${errors})`}.`
  throw fault('invalid', 'no_payable_offer', message)
}

/** The first description among a seller's objects. */
export function describe(objects: unknown[]): string {
  const texts = objects.filter(isJsonObject).map(({ description }) => description)
  return texts.find((text): text is string => typeof text === 'string' && text !== '') ?? ''
}
