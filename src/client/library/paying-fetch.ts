import { MAX_BODY_BYTES } from '@/core/limits'
import { describeIssues } from '@/core/schemas'
import { readUpTo } from '@/http/response'
import type { PendingApproval } from '../agent-api'
import type { FreeAnswer, PaidAnswer } from '../answer'
import type { Client } from '../client'
import { type Download, openAnswer } from '../open-answer'
import { BODY_TOO_LARGE, type Order, orderSchema, withRequest } from '../order'
import { isRedirect } from '../probe'
import { BudgetbrakeError, toPublicError } from './error'
import { toFreeResponse, toPaidError, toPaidResponse } from './to-response'
import type { FetchWithPayment, PaidResponse, PaymentTerms } from './types'

export function payingFetch(client: Client, fetch: typeof globalThis.fetch): FetchWithPayment {
  // The client's connections replace the global `fetch`, which cannot check addresses or read a long challenge.
  const ownFetch = fetch === globalThis.fetch ? undefined : fetch
  return async (input, init) => {
    const request = new Request(input, init)
    request.signal.throwIfAborted()
    const response = await untilAborted(request, async () => {
      const order = await toOrder(request, init?.payment)
      return respond(client, { ...order, fetch: ownFetch, keepsRedirects: request.redirect !== 'follow' }, request)
    })
    const { status, payment, headers } = response
    if (request.redirect !== 'error' || payment || !isRedirect({ status, headers: Object.fromEntries(headers) }))
      return response
    await response.body?.cancel()
    throw new TypeError('The seller redirects, and the request says redirect: "error".')
  }
}

/**
 * Rejects as soon as the request is aborted, as `fetch` does. The work goes on, to report its payment to the server.
 */
function untilAborted<Result>({ signal }: Request, work: () => Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    signal.addEventListener('abort', () => reject(signal.reason), { once: true })
    work().then(resolve, reject)
  })
}

async function toOrder(given: Request, terms: PaymentTerms | undefined): Promise<Order> {
  const order = parseOrder({
    ...terms,
    url: given.url,
    method: given.method,
    headers: Object.fromEntries(given.headers),
  })
  if (!given.body) return order
  // The body is sent twice, without and with the payment, so even a stream is read into memory first.
  const body = await readUpTo(given.body as unknown as AsyncIterable<Uint8Array>, MAX_BODY_BYTES)
  if (!body) throw new BudgetbrakeError('invalid_request', `body: ${BODY_TOO_LARGE}`)
  return withRequest(order, { ...order.request, body })
}

/** Returns the response as soon as its headers arrive. Its body is streamed. */
async function respond(client: Client, order: Order, request: Request): Promise<PaidResponse> {
  const opened = await unlessHeld<FreeAnswer | PaidAnswer | Download>(openAnswer(client, order, request.signal))
  if (opened.status === 'free') return toFreeResponse(request, opened)
  if (opened.status === 'download') return toFreeResponse(request, opened.target, opened.payment, opened.end)
  return opened.answer.status >= 400 ? toPaidError(request, opened) : toPaidResponse(request, opened)
}

export function parseOrder(given: object): Order {
  const parsed = orderSchema.safeParse(given)
  if (!parsed.success) throw new BudgetbrakeError('invalid_request', describeIssues(parsed.error))
  return parsed.data
}

/** Throws if the payment is held for approval, so that a program cannot mistake the hold for the seller's answer. */
export async function unlessHeld<Result extends { status: 'free' | 'paid' | 'download' }>(
  call: Promise<Result | PendingApproval>,
): Promise<Result> {
  const result = await call.catch((error: unknown) => {
    throw toPublicError(error)
  })
  if (result.status !== 'pending_approval') return result
  const { status: _status, ...held } = result
  const message = `A person must approve this payment of ${held.amountUsd} USD (${held.reason}) at ${held.approvalUrl}`
  throw new BudgetbrakeError('approval_required', message, held)
}
