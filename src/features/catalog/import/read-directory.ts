import { z } from 'zod'
import { urlSchema } from '@/core/agent-request'
import { fault, isFault } from '@/core/errors'
import { hostOf } from '@/core/hosts'
import { SECOND_MS } from '@/core/time'
import type { CatalogImport } from '@/generated/prisma/client'
import type { Services } from '@/ledger/services'
import { type GuardSettings, guardUrl } from '@/platform/outbound/guard'
import { parseJson } from '@/rails/paid-request/messages/json'
import { resourceOf } from '@/rails/paid-request/to-purchase'
import { readOffer } from '@/rails/x402/messages/read-challenge'
import { firstDescription, type Terms, toTerms } from '../endpoint'
import { fetchGuarded } from '../fetch-guarded'
import { type EndpointMethod, fitsCatalog, methodSchema } from '../schemas'

const MAX_OFFERS_READ = 100

const entrySchema = z.object({
  resource: urlSchema.check(fitsCatalog),
  type: z.literal('http').nullish(),
  accepts: z.custom<unknown[]>(Array.isArray).transform((offers) => offers.slice(0, MAX_OFFERS_READ)),
  extensions: z.unknown().optional(),
})

const methodInInputSchema = z.object({ input: z.object({ method: z.string() }) }).transform(({ input }) => input.method)
const methodInV2Schema = z.object({ bazaar: z.object({ info: methodInInputSchema }) })
const methodInV1Schema = z.object({ outputSchema: methodInInputSchema })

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

/** Parses a directory's entry. Undefined if it is malformed, has no payable offer, or has a URL we may not call. */
export function readEntry(settings: GuardSettings, item: unknown): Entry | undefined {
  const entry = entrySchema.safeParse(item).data
  if (!entry || !mayCall(settings, entry.resource)) return undefined
  const { resource, accepts, extensions } = entry
  const named =
    methodInV2Schema.safeParse(extensions).data?.bazaar.info ??
    methodInV1Schema.safeParse(accepts[0]).data?.outputSchema
  const method = methodSchema.safeParse(named ?? 'GET').data
  const offers = accepts.map((raw, index) => readOffer(raw, index, undefined))
  const terms = toTerms(offers, firstDescription([item, ...accepts]))
  return (
    method && terms && { host: hostOf(resource), url: resourceOf(resource), query: resource.search, method, ...terms }
  )
}

const LISTING_PATH = '/discovery/resources'
/** The path of Coinbase's directory, on CDP's origin. */
export const COINBASE_BAZAAR_PATH = '/platform/v2/x402'

// A round number, since a directory rounds the limit to tens and the offset down to a multiple of the limit.
const PAGE_SIZE = 200
const MAX_PAGE_SIZE = 1000
const MAX_PAGE_MB = 8

const countSchema = z.int32().min(0).optional().catch(undefined)
const directoryPageSchema = z.object({
  // Go's servers write an empty list as null.
  items: z.custom<unknown[] | null>((items) => items === null || Array.isArray(items)),
  pagination: z.object({ limit: countSchema, total: countSchema }).catch({}),
})

export interface DirectoryPage {
  items: unknown[]
  nextOffset: number
  total?: number
  isLast: boolean
}

/** Accepts the URL of the directory's listing, or that of the facilitator that serves it. */
export function toListingUrl(given: URL): URL {
  const url = new URL(given)
  const path = url.pathname.replace(/\/$/, '')
  url.pathname = path.endsWith(LISTING_PATH) ? path : path + LISTING_PATH
  return url
}

export async function readPage(services: Services, job: CatalogImport, stop: AbortSignal): Promise<DirectoryPage> {
  const url = new URL(job.url)
  for (const [name, value] of Object.entries({ type: 'http', limit: PAGE_SIZE, offset: job.nextOffset }))
    url.searchParams.set(name, String(value))
  const limits = { timeoutMs: 30 * SECOND_MS, maxAnswerBytes: MAX_PAGE_MB * 1024 * 1024 }
  const { status, body } = await fetchGuarded(services, job.organizationId, { url, method: 'GET', stop, ...limits })
  if (status === 429 || status >= 500) throw fault('unavailable', 'unreachable', `${url.host} answered ${status}.`)
  const refuse = (problem: string): never => {
    throw fault('invalid', 'invalid_directory', `${url.host} ${problem}.`)
  }
  if (status !== 200) return refuse(`answered ${status} for ${url.pathname}`)
  if (!body) return refuse(`sent a page larger than the limit of ${MAX_PAGE_MB} MB`)
  const page = directoryPageSchema.safeParse(parseJson(new TextDecoder().decode(body))).data
  if (!page) return refuse('did not answer as a Bazaar directory does, with JSON that lists "items"')
  const items = page.items ?? []
  if (items.length > MAX_PAGE_SIZE) return refuse(`sent more than the limit of ${MAX_PAGE_SIZE} entries in one page`)

  // Advance by the page size, not by the number of items: a directory filters a page after it has cut it.
  const step = Math.min(page.pagination.limit || PAGE_SIZE, MAX_PAGE_SIZE)
  const nextOffset = job.nextOffset + step
  const total = page.pagination.total || job.total || undefined
  return { items, nextOffset, total, isLast: total === undefined ? items.length === 0 : nextOffset >= total }
}
