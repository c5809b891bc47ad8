import { once } from 'es-toolkit'
import { z } from 'zod'
import { contextSchema, httpMethodSchema, idempotencyKeySchema, urlSchema } from '@/core/agent-request'
import { MAX_BODY_BYTES } from '@/core/limits'
import { usdSchema } from '@/core/schemas'
import type { GuardedRequest } from '@/http/http-client'
import type { HttpHeaders, HttpResponse } from '@/http/response'
import { PAYMENT_HEADERS } from '@/rails/x402/messages/challenge'
import { identify, type Identity } from './identity'

const DEFAULT_TIMEOUT_SECONDS = 600
const MAX_TIMEOUT_SECONDS = 86_400

export const BODY_TOO_LARGE = `is larger than the limit of ${MAX_BODY_BYTES / 2 ** 20} MB`

// A payment of the caller's own would go round the policy, and so would another host's name.
const REFUSED_HEADERS = new Set([...Object.values(PAYMENT_HEADERS), 'payment-authorization', 'host'])
const MPP_CREDENTIAL = /(?:^|,)\s*payment\s/i
// These describe the connection, which is ours to manage. They come along when a request is copied from elsewhere.
const IGNORED_HEADERS =
  /^(?:accept-encoding|connection|content-length|expect|keep-alive|te|trailer|transfer-encoding|upgrade)$/

const headersSchema = z
  .record(z.string(), z.union([z.string(), z.number()], 'must be text'), 'must be an object of names and values')
  .transform((given, ctx): HttpHeaders => {
    const headers = new Map<string, string>()
    for (const [spelling, text] of Object.entries(given)) {
      const name = spelling.trim().toLowerCase()
      const value = String(text).trim()
      const refuse = (message: string): void => ctx.addIssue({ code: 'custom', path: [spelling], message })
      if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) refuse('is not the name of a header')
      else if (/[^\t\x20-\x7e\x80-\xff]/.test(value))
        refuse('has a line break or another character that a header cannot hold')
      else if (REFUSED_HEADERS.has(name)) refuse('is set by Budgetbrake, and cannot be given')
      else if (name === 'authorization' && MPP_CREDENTIAL.test(value)) refuse('cannot hold a Payment credential')
      else if (headers.has(name)) refuse('is given twice')
      else if (!IGNORED_HEADERS.test(name)) headers.set(name, value)
    }
    return Object.fromEntries(headers)
  })

export const fieldsSchema = z.strictObject({
  url: urlSchema.describe('The whole https URL'),
  method: httpMethodSchema.optional().describe('GET by default, or POST when there is a body'),
  headers: headersSchema.optional().describe('Payment headers and Host are refused'),
  body: z
    .union([z.string(), z.record(z.string(), z.unknown()), z.array(z.unknown())], 'must be text, an object or an array')
    .optional()
    .describe('Text is sent as it is, an object or array as JSON'),
  maxAmountUsd: usdSchema.optional().describe('The most to pay for this call, such as "0.05"'),
  idempotencyKey: idempotencyKeySchema
    .optional()
    .describe('Only to retry: the key that you were given. A key that you make up is a new purchase'),
  context: contextSchema.optional().describe('Why you are buying, for the people who review payments'),
  payAgain: z
    .boolean()
    .default(false)
    .describe('Buy anew although an earlier attempt may be charged. Only if the user accepts paying twice'),
  timeoutSeconds: z
    .number()
    .positive()
    .max(MAX_TIMEOUT_SECONDS)
    .default(DEFAULT_TIMEOUT_SECONDS)
    .describe('How long to wait for each answer of the seller'),
})

export interface HttpRequest {
  url: URL
  method: z.output<typeof httpMethodSchema>
  headers: HttpHeaders
  body?: Buffer
}

/** A request, and the terms on which to pay for it. */
export type Order = Omit<z.output<typeof fieldsSchema>, keyof HttpRequest> & {
  request: HttpRequest
  /** Worked out at its first use, which a free request may never come to. */
  identity: () => Identity
  /** In place of the client's own connections. */
  send?: (request: GuardedRequest, signal: AbortSignal) => Promise<HttpResponse>
  keepsRedirects?: boolean
  /** The server records no refusal of the host. */
  dryRun?: boolean
}

export function withRequest(terms: Omit<Order, 'request' | 'identity'>, request: HttpRequest): Order {
  return { ...terms, request, identity: once(() => identify(request)) }
}

export const orderSchema = fieldsSchema.transform(toOrder)

export function toOrder(fields: z.output<typeof fieldsSchema>, ctx: z.RefinementCtx): Order {
  const { url, method, headers = {}, body = '', ...terms } = fields
  const json = typeof body === 'string' ? body : JSON.stringify(body)
  const takesNoBody = method === 'GET' || method === 'HEAD'
  // Models fill in an empty object for a body that they do not mean to send.
  const text = takesNoBody && json === '{}' ? '' : json
  const refuse = (message: string): never => {
    ctx.addIssue({ code: 'custom', path: ['body'], message })
    return z.NEVER
  }
  if (Buffer.byteLength(text) > MAX_BODY_BYTES) return refuse(BODY_TOO_LARGE)
  if (text && takesNoBody) return refuse(`cannot be sent with ${method}`)

  const request: HttpRequest = text
    ? { url, method: method ?? 'POST', headers: { 'content-type': typeOf(text), ...headers }, body: Buffer.from(text) }
    : { url, method: method ?? 'GET', headers }
  return withRequest(terms, request)
}

export type OrderInput = z.input<typeof orderSchema>

/** Agents write JSON as text and leave out its type, and a seller that cannot read the body may still charge. */
function typeOf(body: string): string {
  return /^\s*[[{]/.test(body) ? 'application/json' : 'text/plain; charset=utf-8'
}
