import { unescape } from 'node:querystring'
import PQueue from 'p-queue'
import { z } from 'zod'
import type { NetworkId } from '@/chains/networks'
import type { SpendingCaller } from '@/core/caller'
import type { ReasonCode } from '@/core/reasons'
import { textSchema, usdSchema } from '@/core/schemas'
import type { Services } from '@/ledger/services'
import { isInstructionLike } from '@/policy/instruction-like'
import { diagnoseRequest } from '@/rails/paid-request/dry-run'
import { diagnoseSchema } from '@/rails/paid-request/schemas'
import { offersOf } from '../catalog/endpoint'
import { asChallenges, type Hit, searchEndpoints } from '../catalog/search-endpoints'
import { isoOrNull } from '../procedures/view'
import { agentProcedure } from './procedures'

const MAX_RESULTS = 20
// A dry run reads on the payments' connections, which a search must not use up.
const DRY_RUNS_AT_ONCE = 2

export interface PaidApi {
  url: string
  method: string
  host: string
  /** The seller's words, left out where they read like orders. */
  description?: string
  priceUsd: string
  /** By MPP, the most that Tempo's fee adds to the price. */
  maxFeeUsd?: string
  network: NetworkId
  /** Now, and without asking a person. */
  mayPay: boolean
  decision: 'allow' | 'step_up' | 'deny'
  reasons: ReasonCode[]
  /** When the seller itself last named this price. */
  checkedAt: string | null
}

/** A path is the seller's text too, with punctuation for its spaces. */
function hasPlainUrl({ url }: Hit): boolean {
  const text = unescape(url)
  return !isInstructionLike(text) && !isInstructionLike(text.replace(/[-_+/.]/g, ' '))
}

/** A dry run of the payment, on the offers that the catalog has. */
async function judge(services: Services, caller: SpendingCaller, hit: Hit, maxMicros?: bigint): Promise<PaidApi[]> {
  const { url, method, host, description } = hit
  const offers = offersOf(hit).filter(
    ({ amountMicros }) => maxMicros === undefined || BigInt(amountMicros) <= maxMicros,
  )
  const challenges = await asChallenges(offers, { url, description })
  // Its own hash, so that no earlier payment is taken for this one.
  const request = diagnoseSchema.parse({ url, method, ...challenges, requestHash: 'catalog search' })
  const { diagnosis, judgedIndex } = await diagnoseRequest(services, caller, request)
  const { decision, reasons } = diagnosis
  const offer = diagnosis.offers[judgedIndex]
  if (!offer?.amountUsd) return []
  const shown = description && !isInstructionLike(description) ? description : undefined
  const price = { priceUsd: offer.amountUsd, maxFeeUsd: offer.maxFeeUsd, network: offer.network as NetworkId }
  const verdict = { mayPay: decision === 'allow', decision, reasons }
  return [{ url, method, host, description: shown, ...price, ...verdict, checkedAt: isoOrNull(hit.confirmedAt) }]
}

export const searchPaidApis = agentProcedure
  .input(
    z.object({
      query: textSchema(500).describe('Words to look for'),
      maxUsd: usdSchema.optional().describe('The highest price'),
    }),
  )
  .query(async ({ ctx: { services, caller }, input }): Promise<{ endpoints: PaidApi[]; more: boolean }> => {
    const scope = { db: services.db, organizationId: caller.organizationId }
    const hits = (await searchEndpoints(scope, input.query, input.maxUsd, 2 * MAX_RESULTS)).filter(hasPlainUrl)
    const runs = hits.slice(0, MAX_RESULTS).map((hit) => () => judge(services, caller, hit, input.maxUsd))
    const judged = await new PQueue({ concurrency: DRY_RUNS_AT_ONCE }).addAll(runs)
    return { endpoints: judged.flat(), more: hits.length > MAX_RESULTS }
  })
