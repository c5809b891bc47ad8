import { z } from 'zod'
import { isLoopback } from '@/core/hosts'
import { formatUsd, MICROS_PER_USD } from '@/core/money'
import {
  dailyLimitSchema,
  type EndpointAddress,
  endpointUrlSchema,
  MAX_ENDPOINTS_PER_SELLER,
  MAX_SELLERS,
  methodSchema,
  pinsSchema,
  sellerHostSchema,
  statusSchema,
} from '../catalog/schemas'
import type { SellerDraft } from '../catalog/seller'
import { keyedListOf, listOf } from './lists'

const DEFAULT_DAILY_LIMIT_MICROS = 10n * MICROS_PER_USD

export interface ConfigSeller extends SellerDraft {
  /** Whether the file gives the daily limit, or the listing has the default. */
  givesLimit: boolean
  givesStatus: boolean
}

/** An endpoint as the file writes it, without its query, which can hold a secret. */
export function lineOfEndpoint({ url, method }: EndpointAddress): string {
  return method === 'GET' ? url.pathname : `${method} ${url.pathname}`
}

function readEndpoint(host: string, line: string): EndpointAddress | undefined {
  const [, named = 'GET', path] = /^(?:(\w+)\s+)?(\/\S*)$/.exec(line.trim()) ?? []
  const scheme = isLoopback(new URL(`https://${host}`)) ? 'http' : 'https'
  const url = path && endpointUrlSchema.safeParse(`${scheme}://${host}${path}`).data
  const method = methodSchema.safeParse(named).data
  return url && method ? { url, method } : undefined
}

const sellerSchema = z
  .strictObject({
    host: sellerHostSchema.describe('Exact and unique, with a port only on loopback'),
    status: statusSchema
      .nullish()
      .describe('`candidate` by default. A listed seller needs `payTo` or `rotatesPayTo`, and a candidate has neither'),
    payTo: pinsSchema.nullish().describe('The pinned addresses, by network'),
    rotatesPayTo: z
      .boolean()
      .nullish()
      .describe('Pins nothing, and makes a rule of the organization that limits the host each day'),
    dailyLimitUsd: dailyLimitSchema
      .nullish()
      .describe(
        `That rule's limit, ${formatUsd(DEFAULT_DAILY_LIMIT_MICROS)} by default. Left out for a seller that rotates already, the rule stays as it is`,
      ),
    endpoints: listOf(z.string()).describe(
      'Paths, after `POST` where they take it. Without one there is nothing to check daily, or for agents to find',
    ),
  })
  .transform(({ host, payTo, rotatesPayTo, dailyLimitUsd, ...given }, ctx): ConfigSeller => {
    const refuse = (message: string, ...path: (string | number)[]): [] => {
      ctx.addIssue({ code: 'custom', path, message })
      return []
    }
    const status = given.status ?? 'candidate'
    const pinned = payTo && Object.keys(payTo).length > 0 ? { payTo } : undefined
    const rotating = rotatesPayTo ? { dailyLimitMicros: dailyLimitUsd ?? DEFAULT_DAILY_LIMIT_MICROS } : undefined
    const listing = pinned ?? rotating
    if (pinned && rotating) refuse('cannot be true for a seller with pinned addresses', 'rotatesPayTo')
    if (dailyLimitUsd && !rotating) refuse('is only for a seller with rotatesPayTo. Write a rule', 'dailyLimitUsd')
    if (status === 'listed' && !listing) refuse('a listed seller needs payTo, or rotatesPayTo: true', 'status')
    if (status === 'candidate' && listing) refuse('must be listed or suspended, for its payees to count', 'status')
    if (given.endpoints.length > MAX_ENDPOINTS_PER_SELLER)
      refuse(`must not list more than ${MAX_ENDPOINTS_PER_SELLER} endpoints`, 'endpoints')
    const endpoints = given.endpoints.flatMap(
      (line, index) =>
        readEndpoint(host, line) ?? refuse('must look like /weather or POST /search', 'endpoints', index),
    )
    return { host, status, listing, endpoints, givesLimit: Boolean(dailyLimitUsd), givesStatus: Boolean(given.status) }
  })

export const catalogSchema = keyedListOf(sellerSchema, { key: 'host', max: MAX_SELLERS, what: 'sellers' })
