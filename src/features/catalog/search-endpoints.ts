import { findX402Network, NETWORKS } from '@/chains/networks'
import { MAX_MICROS } from '@/core/money'
import type { SellerEndpoint } from '@/generated/prisma/client'
import type { RawChallenges } from '@/rails/paid-request/messages/offers'
import type { Scope } from '../agents/agent'
import type { StoredOffer } from './endpoint'

const MAX_WORDS = 12

export type Hit = Pick<SellerEndpoint, 'url' | 'method' | 'description' | 'offers' | 'confirmedAt'> & { host: string }

/**
 * Listed sellers' priced endpoints: those with the most of the query's words first, then the cheapest.
 * Postgres drops words like "the" and cuts the others to their stems. A query without words finds everything.
 */
export function searchEndpoints(
  { db, organizationId }: Scope,
  query: string,
  maxMicros: bigint | undefined,
  limit: number,
): Promise<Hit[]> {
  const words = (query.match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).slice(0, MAX_WORDS).join(' ')
  // Postgres stems "currency" to "currenci", so a final "i" is dropped for the stem to match as a substring.
  return db.$queryRaw<Hit[]>`
    WITH stems AS MATERIALIZED (
      SELECT regexp_replace(lexeme, '(?<=...)i$', '') AS stem FROM unnest(to_tsvector('english', ${words}::text)))
    SELECT host, url, method, description, offers, confirmed_at AS "confirmedAt"
    FROM sellers JOIN seller_endpoints ON seller_id = sellers.id,
      LATERAL (SELECT count(*) AS matches FROM stems WHERE strpos(lower(url || ' ' || description), stem) > 0) score
    WHERE organization_id = ${organizationId} AND status = 'listed' AND cheapest_micros <= ${maxMicros ?? MAX_MICROS}
      AND (matches > 0 OR ${words === ''})
    ORDER BY matches DESC, problem_code IS NOT NULL, cheapest_micros, url, method
    LIMIT ${limit}`
}

interface Resource {
  url: string
  description: string
}

/** Builds a 402's challenges from stored offers, for a dry run. The returned `offers` are in the same order. */
export async function asChallenges(
  stored: StoredOffer[],
  resource: Resource,
): Promise<RawChallenges & { offers: StoredOffer[] }> {
  const [x402, onTempo] = [stored.filter(({ mpp }) => !mpp), stored.filter(({ mpp }) => mpp)]
  const accepts = x402.map(({ network, payTo, amountMicros: amount }) => {
    return { scheme: 'exact', network, payTo, amount, asset: findX402Network(network)?.usdc.address }
  })
  return {
    offers: [...x402, ...onTempo],
    paymentRequired: { x402Version: 2, resource, accepts },
    wwwAuthenticate: onTempo.length > 0 ? await toMppHeader(onTempo, resource) : undefined,
  }
}

async function toMppHeader(offers: StoredOffer[], { url, description }: Resource): Promise<string> {
  const { Challenge } = await import('mppx')
  const challenges = offers.map(({ network, payTo, amountMicros, mpp }) => {
    const splits = mpp?.splits.map((split) => ({ recipient: split.payTo, amount: split.amountMicros }))
    const methodDetails = { chainId: NETWORKS[network].chainId, feePayer: mpp?.sponsored, splits }
    const request = { amount: amountMicros, currency: mpp?.token, recipient: payTo, description, methodDetails }
    return Challenge.serialize({ id: 'dry-run', realm: new URL(url).host, method: 'tempo', intent: 'charge', request })
  })
  return challenges.join(', ')
}
