import { MAX_BODY_BYTES } from '@/core/limits'
import type { Client } from '../client'
import type { Handling } from '../handling'
import { BODY_TOO_LARGE, hashRequest, type Order } from '../order'
import { REDIRECT_STATUSES } from '../probe'
import { buy, parseOrder } from './buy'
import { BudgetbrakeError } from './error'
import { Relay } from './relay'
import { sendThrough } from './send-through'
import { toKeptResponse, toResponse } from './to-response'
import type { FetchWithPayment, PaidResponse, PaymentTerms } from './types'

export function payingFetch(client: Client, fetch: typeof globalThis.fetch): FetchWithPayment {
  // Node's own can neither check the address that it connects to nor take a long challenge. Any other has a purpose.
  const send = fetch === globalThis.fetch ? undefined : sendThrough(fetch)
  return async (input, init) => {
    const request = new Request(input, init)
    request.signal.throwIfAborted()
    const response = await untilAborted(request, async () =>
      respond(client, request, await toOrder(request, init?.payment), send),
    )
    if (request.redirect !== 'error' || response.payment || !REDIRECT_STATUSES.has(response.status)) return response
    await response.body?.cancel()
    throw new TypeError('The seller redirects, and the request says redirect: "error".')
  }
}

/** Rejects at once, as `fetch` does. The call then reports its payment by itself. */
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
  const request = { ...order.request, body: await readWhole(given.body) }
  return { ...order, request, requestHash: hashRequest(request) }
}

/** A request's body is sent twice, so even a stream is read first. */
async function readWhole(body: ReadableStream<Uint8Array>): Promise<Buffer> {
  const chunks: Uint8Array[] = []
  let bytes = 0
  for await (const chunk of body as unknown as AsyncIterable<Uint8Array>) {
    bytes += chunk.length
    if (bytes > MAX_BODY_BYTES) throw new BudgetbrakeError('invalid_request', `body: ${BODY_TOO_LARGE}`)
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}

/** Gives the response as soon as its headers come, while the call goes on under its lease. */
function respond(client: Client, request: Request, order: Order, send: Handling['send']): Promise<PaidResponse> {
  return new Promise((resolve, reject) => {
    let relay: Relay | undefined
    const stream: Handling['stream'] = ({ url, response, deadline, payment }, shown) => {
      relay = new Relay(response, deadline)
      const head = { ...shown, status: response.status, url, payment }
      try {
        resolve(toResponse(order.request, head, () => (relay as Relay).open()))
      } catch (error) {
        reject(error)
      }
      return relay.pump()
    }
    const handling = { send, stream, keepsRedirects: request.redirect !== 'follow' }
    buy(client, { ...order, handling }, request.signal)
      .then((result) => (relay ? relay.end(result) : resolve(toKeptResponse(order.request, result))))
      .catch((error: unknown) => (relay ? relay.fail(request.signal.reason ?? error) : reject(error)))
  })
}
