import { urlSchema } from '@/core/agent-request'
import { isFault, messageOf } from '@/core/errors'
import { hostOf } from '@/core/hosts'
import { MAX_REDIRECTS } from '@/core/limits'
import { describeIssues } from '@/core/schemas'
import type { GuardedRequest } from '@/http/http-client'
import type { HttpHeaders, HttpResponse } from '@/http/response'
import { MPP_CHALLENGE_HEADER, splitHeader } from '@/rails/mpp/messages/offer'
import {
  BEFORE_ANY_EXPIRY,
  type RawChallenges,
  readOffers,
  type SellerOffers,
} from '@/rails/paid-request/messages/offers'
import { decodeChallenge } from '@/rails/x402/messages/decode-challenge'
import { challengeTooLarge } from '@/rails/x402/messages/read-challenge'
import type { Source } from './answer'
import type { Client } from './client'
import { denial, failure, throwIfCancelled } from './failure'
import type { HttpRequest, Order } from './order'
import { startDeadline } from './waiting'

/** A request to a host that the server has allowed. */
export interface AllowedRequest extends HttpRequest {
  requirePublicAddress: boolean
  maySignIn?: boolean
}

/** A seller's 402, and the request that got it, which is the one to repeat with the payment. */
export interface Quote extends SellerOffers {
  status: 'payment_required'
  request: AllowedRequest
  /** Only those that could be read. */
  raw: RawChallenges
}

/** An answer that cost nothing, whose body has yet to be read or dropped. */
export interface FreeAnswer extends Source {
  status: 'free'
  signedIn?: true
}

const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308])

export function isRedirect({ status, headers }: Pick<HttpResponse, 'status' | 'headers'>): boolean {
  return REDIRECT_STATUSES.has(status) && Boolean(headers.location)
}

/** An error that the same request may get past. */
export function isPassingError(status: number): boolean {
  return status >= 500 || [408, 409, 425, 429].includes(status)
}

/**
 * Makes the request without paying, through redirects, and contacts no host that the server has not allowed.
 * `onceHeaders` go with the first request only.
 */
export async function probe(
  client: Client,
  order: Order,
  first: AllowedRequest,
  signal: AbortSignal,
  onceHeaders?: HttpHeaders,
): Promise<FreeAnswer | Quote> {
  for (let request = first, redirects = 0; ; redirects++) {
    const answer = await ask(client, order, request, redirects === 0 ? onceHeaders : undefined, signal)
    if (answer.status !== 'free' || order.keepsRedirects || !isRedirect(answer.response)) return answer
    drop(answer)
    if (redirects === MAX_REDIRECTS) {
      throw failure('seller_unreachable', `The seller redirects more than the limit of ${MAX_REDIRECTS} times.`)
    }
    request = await follow(client, order, request, answer.response, signal)
  }
}

export function drop({ response, deadline }: FreeAnswer): void {
  deadline.clear()
  response.discard()
}

export async function admit(
  client: Client,
  { dryRun }: Order,
  request: HttpRequest,
  signal: AbortSignal,
): Promise<AllowedRequest> {
  const input = { url: request.url.href, dryRun }
  const check = await client.api((api, options) => api.checkHost.mutate(input, options), { signal })
  if (check.allowed) return { ...request, requirePublicAddress: check.requirePublicAddress, maySignIn: check.maySignIn }
  throw denial('host_not_allowed', `This agent's policy does not allow ${check.host}.`, { host: check.host })
}

/** The request that a redirect asks for. Another origin gets none of the caller's headers. */
export async function follow(
  client: Client,
  order: Order,
  from: AllowedRequest,
  { status, headers: { location = '' } }: Pick<HttpResponse, 'status' | 'headers'>,
  signal: AbortSignal,
): Promise<AllowedRequest> {
  const parsed = urlSchema.safeParse(URL.parse(location, from.url.href)?.href ?? '')
  if (!parsed.success) {
    const problem = describeIssues(parsed.error)
    throw failure('seller_unreachable', `The seller redirects to a URL that is not followed: it ${problem}.`)
  }
  const url = parsed.data
  const { 'content-type': contentType, ...others } = from.headers
  const headers: HttpHeaders = url.origin === from.url.origin ? others : {}
  const becomesGet = status === 303 ? from.method !== 'HEAD' : status < 303 && from.method === 'POST'
  const body = becomesGet ? undefined : from.body
  // The type belongs to the body, which cannot be read without it.
  if (body && contentType) headers['content-type'] = contentType
  const next = { url, method: becomesGet ? 'GET' : from.method, headers, body } as const
  return hostOf(url) === hostOf(from.url) ? { ...from, ...next } : admit(client, order, next, signal)
}

export function sendToSeller(
  client: Client,
  { send }: Order,
  request: GuardedRequest,
  signal: AbortSignal,
): Promise<HttpResponse> {
  return send ? send(request, signal) : client.http.send(request, signal)
}

async function ask(
  client: Client,
  order: Order,
  request: AllowedRequest,
  onceHeaders: HttpHeaders | undefined,
  signal: AbortSignal,
): Promise<FreeAnswer | Quote> {
  const seconds = order.timeoutSeconds
  const deadline = startDeadline(seconds, signal)
  try {
    const headers = { ...request.headers, ...onceHeaders }
    const response = await sendToSeller(client, order, { ...request, headers }, deadline.signal)
    if (response.status !== 402) return { status: 'free', url: request.url, response, deadline }
    return await readQuote(request, response).finally(deadline.clear)
  } catch (error) {
    deadline.clear()
    throwIfCancelled(signal)
    if (isFault(error)) throw error
    if ((error as NodeJS.ErrnoException).code === 'UND_ERR_HEADERS_OVERFLOW') throw challengeTooLarge()
    const cause = deadline.signal.aborted ? `none came within ${seconds} s` : describe(error)
    throw failure('seller_unreachable', `No answer from ${hostOf(request.url)}: ${cause}. This call paid nothing.`)
  }
}

/** By its code where it has one: a message about a certificate quotes the seller, and a failed connect may have none. */
export function describe(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException
  const proxyStatus = /^Proxy response \((\d+)\)/.exec(messageOf(error))?.[1]
  if (proxyStatus) return `the proxy answered ${proxyStatus}`
  return code === 'UND_ERR_SOCKET' ? 'the connection closed' : (code ?? messageOf(error))
}

async function readQuote(request: AllowedRequest, response: HttpResponse): Promise<Quote> {
  try {
    const wwwAuthenticate = splitHeader(response.headers[MPP_CHALLENGE_HEADER] ?? '').payment.join(', ') || undefined
    const paymentRequired = await decodeChallenge(response.headers, () => response.chunks()).catch((error: unknown) => {
      // MPP needs no body.
      if (!wwwAuthenticate) throw error
    })
    // Expiry is for the server and the chain to judge. A payment that comes too late moves nothing.
    const read = await readOffers({ paymentRequired, wwwAuthenticate }, BEFORE_ANY_EXPIRY)
    const hasMpp = read.offers.at(-1)?.protocol === 'mpp'
    const raw = { paymentRequired: read.x402 && paymentRequired, wwwAuthenticate: hasMpp ? wwwAuthenticate : undefined }
    return { status: 'payment_required', request, raw, ...read }
  } finally {
    response.discard()
  }
}
