import { Readable } from 'node:stream'
import { fault } from '@/core/errors'
import { hostOf } from '@/core/hosts'
import { MAX_CHALLENGE_BYTES } from '@/core/limits'
import { SECOND_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import { decodeChallenge } from '@/wire/decode-challenge'
import { CHALLENGE_HEADER } from '@/wire/headers'
import { isJsonObject } from '@/wire/json'
import { challengeTooLarge, readChallenge } from '@/wire/read-challenge'
import { isOnHost } from '@/wire/resource'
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
  const json = await decodeChallenge({ [CHALLENGE_HEADER]: String(headers[CHALLENGE_HEADER] ?? '') }, () => {
    if (!body) throw challengeTooLarge()
    return Readable.from([body])
  })
  const { offers, resource } = readChallenge(json)
  const own = offers.filter(({ resources }) => resources.every((named) => isOnHost(named, url)))
  const terms = toTerms(own, describe([resource, ...own.map(({ raw }) => raw)]))
  if (terms) return terms
  if (toTerms(offers, '')) throw fault('invalid', 'resource_host_mismatch', 'Its 402 sells a resource of another host.')
  const problems = [...new Set(offers.flatMap((offer) => offer.problems))].join(', ')
  const message = `Its 402 has no offer in USDC on Base or Base Sepolia that can be paid${problems && ` (${problems})`}.`
  throw fault('invalid', 'no_payable_offer', message)
}

/** The first description among a seller's objects. */
export function describe(objects: unknown[]): string {
  const texts = objects.filter(isJsonObject).map(({ description }) => description)
  return texts.find((text): text is string => typeof text === 'string' && text !== '') ?? ''
}
