import { z } from 'zod'
import { fault } from '@/core/errors'
import { SECOND_MS } from '@/core/time'
import type { CatalogImport } from '@/generated/prisma/client'
import type { Services } from '@/ledger/services'
import { parseJson } from '@/rails/paid-request/messages/json'
import { fetchGuarded } from '../fetch-guarded'

const LISTING_PATH = '/discovery/resources'
/** Under the address of Coinbase's CDP. */
export const COINBASE_BAZAAR_PATH = '/platform/v2/x402'

// Round, since a directory rounds the limit to tens and snaps the offset down to a multiple of it.
const PAGE_SIZE = 200
const MAX_PAGE_SIZE = 1000
const MAX_PAGE_MB = 8

const countSchema = z.int32().min(0).optional().catch(undefined)
const pageSchema = z.object({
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

/** People give either the listing's own address or the facilitator's. */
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
  const page = pageSchema.safeParse(parseJson(new TextDecoder().decode(body))).data
  if (!page) return refuse('did not answer as a Bazaar directory does, with JSON that lists "items"')
  const items = page.items ?? []
  if (items.length > MAX_PAGE_SIZE) return refuse(`sent more than the limit of ${MAX_PAGE_SIZE} entries in one page`)

  // Never by the number of items: a directory filters a page after it has cut it.
  const step = Math.min(page.pagination.limit || PAGE_SIZE, MAX_PAGE_SIZE)
  const nextOffset = job.nextOffset + step
  const total = page.pagination.total || job.total || undefined
  return { items, nextOffset, total, isLast: total === undefined ? items.length === 0 : nextOffset >= total }
}
