import { MAX_MICROS } from '@/core/money'
import type { SellerEndpoint } from '@/generated/prisma/client'
import type { Scope } from '../agents/agent'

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
  // The stem of "currency" is "currenci".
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
