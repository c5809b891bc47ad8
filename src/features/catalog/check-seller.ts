import { Readable } from 'node:stream'
import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import { hostOf } from '@/core/hosts'
import { MAX_CHALLENGE_BYTES } from '@/core/limits'
import { addMs, DAY_MS, SECOND_MS } from '@/core/time'
import type { Seller, SellerEndpoint } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Services } from '@/ledger/services'
import type { Queries } from '@/platform/database'
import { MPP_CHALLENGE_HEADER, splitHeader } from '@/rails/mpp/messages/offer'
import { isOnHost, readOffers } from '@/rails/paid-request/messages/offers'
import { CHALLENGE_HEADERS } from '@/rails/x402/messages/challenge'
import { decodeChallenge } from '@/rails/x402/messages/decode-challenge'
import { challengeTooLarge } from '@/rails/x402/messages/read-challenge'
import { changedPayees, firstDescription, type Terms, toTerms } from './endpoint'
import { fetchGuarded, type Problem, toProblem } from './fetch-guarded'
import type { EndpointAddress, EndpointMethod } from './schemas'
import { auditSeller } from './seller'

const LIMITS = {
  timeoutMs: 10 * SECOND_MS,
  maxAnswerBytes: MAX_CHALLENGE_BYTES,
  // Twice the challenge's limit, since a header holds it in base64 and there are other headers too.
  maxHeaderBytes: 2 * MAX_CHALLENGE_BYTES,
}

/** Asks an endpoint for its 402, and pays nothing. Throws an error that says why, if the endpoint cannot be paid. */
async function readTerms(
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
    // An MPP seller's challenge is in its header, so its body need not be an x402 challenge.
    if (!wwwAuthenticate) throw error
  })
  const { offers, texts, x402 } = await readOffers({ paymentRequired, wwwAuthenticate }, await services.ledger.now())
  const own = offers.filter(({ resources }) => resources.every((named) => isOnHost(named, url)))
  const described = firstDescription([x402?.resource, ...own.map((offer) => offer.protocol === 'x402' && offer.raw)])
  const terms = toTerms(own, described || (texts[x402?.texts.length ?? 0] ?? ''))
  if (terms) return terms
  if (toTerms(offers, '')) throw fault('invalid', 'resource_host_mismatch', 'Its 402 sells a resource of another host.')
  const errors = [...new Set(offers.flatMap((offer) => offer.errors))].join(', ')
  const message = `Its 402 has no offer that can be paid in USDC on Base or a stablecoin on Tempo${errors && ` (${errors})`}.`
  throw fault('invalid', 'no_payable_offer', message)
}

const ENDPOINTS_PER_CHECK = 5

type Target = Pick<SellerEndpoint, 'url' | 'method' | 'query'>
type Finding = Pick<Target, 'url' | 'method'> & { terms?: Terms; problem?: Problem }

/** The endpoints to check next: those checked longest ago, and always one that is known to work. */
export async function chooseEndpoints(db: Queries, sellerId: string): Promise<Target[]> {
  const endpoints = await db.sellerEndpoint.findMany({
    where: { sellerId },
    orderBy: [{ checkedAt: { sort: 'asc', nulls: 'first' } }, { url: 'asc' }],
  })
  const working = endpoints.find(({ confirmedAt, problemCode }) => confirmedAt && !problemCode)
  return [...new Set(working ? [working, ...endpoints] : endpoints)].slice(0, ENDPOINTS_PER_CHECK)
}

/** Asks each endpoint for its 402. This uses the network, so never call it under the ledger's lock. */
export function askEndpoints(
  services: Services,
  seller: Seller,
  targets: Target[],
  stop?: AbortSignal,
): Promise<Finding[]> {
  return Promise.all(
    targets.map(({ url, method, query }) =>
      readTerms(
        services,
        seller.organizationId,
        { url: new URL(url + query), method: method as EndpointMethod },
        stop,
      ).then(
        (terms) => ({ url, method, terms }),
        (error: unknown) => ({ url, method, problem: toProblem(error) }),
      ),
    ),
  )
}

/** Stores a check's results, and alerts if the seller now names a payee that is not pinned. It changes no pin. */
export async function recordFindings(tx: LedgerTx, actor: Actor, sellerId: string, findings: Finding[]): Promise<void> {
  const { db, now } = tx
  const seller = await db.seller.findUnique({ where: { id: sellerId }, include: { endpoints: true } })
  if (!seller) return
  await db.seller.update({ where: { id: sellerId }, data: { nextCheckAt: addMs(now, DAY_MS) } })
  for (const { url, method, terms, problem } of findings) {
    const outcome = { checkedAt: now, problemCode: problem?.code ?? null, problemMessage: problem?.message ?? null }
    // Keep the stored description if the 402 has none: many sellers describe themselves only in the directory.
    const said = terms && { ...terms, description: terms.description || undefined, confirmedAt: now }
    await db.sellerEndpoint.updateMany({ where: { sellerId, url, method }, data: { ...outcome, ...said } })
  }

  const known = changedPayees(seller, seller.endpoints)
  const payees = changedPayees(seller, await db.sellerEndpoint.findMany({ where: { sellerId } })).filter(
    ({ network, payTo }) => !known.some((payee) => payee.network === network && payee.payTo === payTo),
  )
  if (!payees[0]) return
  const { host } = seller
  auditSeller(tx, actor, 'catalog.payee_changed', seller, { payees })
  tx.books.notify(`payee_changed/${host}/${now.toISOString()}`, { kind: 'payee_changed', host, ...payees[0] })
}
