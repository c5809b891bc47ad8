import { z } from 'zod'
import { urlSchema } from '@/core/agent-request'
import { isFault } from '@/core/errors'
import { hostOf } from '@/core/hosts'
import { type GuardSettings, guardUrl } from '@/platform/outbound/guard'
import { resourceOf } from '@/rails/paid-request/to-purchase'
import { readOffer } from '@/rails/x402/messages/read-offer'
import { type Terms, toTerms } from '../endpoint'
import { describe } from '../read-terms'
import { type EndpointMethod, fitsCatalog, methodSchema } from '../schemas'

const MAX_OFFERS_READ = 100

const entrySchema = z.object({
  resource: urlSchema.check(fitsCatalog),
  type: z.literal('http').nullish(),
  accepts: z.custom<unknown[]>(Array.isArray).transform((offers) => offers.slice(0, MAX_OFFERS_READ)),
  extensions: z.unknown().optional(),
})

const inputSchema = z.object({ input: z.object({ method: z.string() }) }).transform(({ input }) => input.method)
const methodInV2Schema = z.object({ bazaar: z.object({ info: inputSchema }) })
const methodInV1Schema = z.object({ outputSchema: inputSchema })

export interface Entry extends Terms {
  host: string
  url: string
  method: EndpointMethod
  query: string
}

function mayCall(settings: GuardSettings, url: URL): boolean {
  try {
    return Boolean(guardUrl(settings, url))
  } catch (error) {
    if (isFault(error)) return false
    throw error
  }
}

/** Undefined for a row that is broken, that nobody could pay, or that could never be verified. */
export function readEntry(settings: GuardSettings, item: unknown): Entry | undefined {
  const entry = entrySchema.safeParse(item).data
  if (!entry || !mayCall(settings, entry.resource)) return undefined
  const { resource, accepts, extensions } = entry
  const named =
    methodInV2Schema.safeParse(extensions).data?.bazaar.info ??
    methodInV1Schema.safeParse(accepts[0]).data?.outputSchema
  const method = methodSchema.safeParse(named ?? 'GET').data
  const offers = accepts.map((raw, index) => readOffer(raw, index, undefined))
  const terms = toTerms(offers, describe([item, ...accepts]))
  return (
    method && terms && { host: hostOf(resource), url: resourceOf(resource), query: resource.search, method, ...terms }
  )
}
