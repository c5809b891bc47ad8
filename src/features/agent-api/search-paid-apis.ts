import { unescape } from 'node:querystring'
import PQueue from 'p-queue'
import { z } from 'zod'
import { NETWORK_IDS, type NetworkId } from '@/chains/networks'
import type { SpendingCaller } from '@/core/caller'
import { REASON_CODES } from '@/core/reasons'
import type { Services } from '@/ledger/services'
import { isInstructionLike } from '@/policy/instruction-like'
import { dryRunRequest } from '@/rails/paid-request/dry-run'
import { dryRunSchema } from '@/rails/paid-request/schemas'
import { offersOf } from '../catalog/endpoint'
import { asChallenges, type Hit, searchEndpoints } from '../catalog/search-endpoints'
import { isoOrNull } from '../procedures/view'
import { searchPaidApisSchema } from './inputs'
import { agentProcedure } from './procedures'

const MAX_RESULTS = 20
// Dry runs share their database connections with payments, so a search must leave some free.
const DRY_RUNS_AT_ONCE = 2

const paidApiSchema = z.object({
  url: z.string(),
  method: z.string(),
  host: z.string(),
  /** The seller's description. It is left out if it reads like instructions to the agent. */
  description: z.string().optional(),
  priceUsd: z.string(),
  /** By MPP, the most that Tempo's fee adds to the price. */
  maxFeeUsd: z.string().optional(),
  network: z.enum(NETWORK_IDS),
  /** The agent could pay for it now, without an approval. */
  mayPay: z.boolean(),
  decision: z.enum(['allow', 'step_up', 'deny']),
  reasons: z.array(z.enum(REASON_CODES)),
  /** When the seller itself last named this price. */
  checkedAt: z.string().nullable(),
})
export type PaidApi = z.infer<typeof paidApiSchema>

/** A URL is the seller's text too, and could carry instructions with punctuation in place of spaces. */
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
  // A fixed request hash keeps the dry run from being matched to an earlier payment of the same URL.
  const request = dryRunSchema.parse({ url, method, ...challenges, requestHash: 'catalog search' })
  const { answer, judgedIndex } = await dryRunRequest(services, caller, request)
  const { decision, reasons } = answer
  const offer = answer.offers[judgedIndex]
  if (!offer?.amountUsd) return []
  const shown = description && !isInstructionLike(description) ? description : undefined
  const price = { priceUsd: offer.amountUsd, maxFeeUsd: offer.maxFeeUsd, network: offer.network as NetworkId }
  const verdict = { mayPay: decision === 'allow', decision, reasons }
  return [{ url, method, host, description: shown, ...price, ...verdict, checkedAt: isoOrNull(hit.confirmedAt) }]
}

export const searchPaidApis = agentProcedure
  .input(searchPaidApisSchema)
  .output(z.object({ endpoints: z.array(paidApiSchema), more: z.boolean() }))
  .query(async ({ ctx: { services, caller }, input }) => {
    const scope = { db: services.db, organizationId: caller.organizationId }
    const hits = (await searchEndpoints(scope, input.query, input.maxUsd, 2 * MAX_RESULTS)).filter(hasPlainUrl)
    const runs = hits.slice(0, MAX_RESULTS).map((hit) => () => judge(services, caller, hit, input.maxUsd))
    const judged = await new PQueue({ concurrency: DRY_RUNS_AT_ONCE }).addAll(runs)
    return { endpoints: judged.flat(), more: hits.length > MAX_RESULTS }
  })
