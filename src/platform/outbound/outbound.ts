import { maxHeaderSize } from 'node:http'
import { setImmediate } from 'node:timers/promises'
import PQueue from 'p-queue'
import { fault } from '@/core/errors'
import { createDnsResolver, sharingLookups } from '@/http/dns'
import { type GuardedRequest, HttpClient } from '@/http/http-client'
import { resolveBySystem, type Resolver } from '@/http/public-address'
import { type HttpHeaders, type HttpResponse, readUpTo } from '@/http/response'
import { addressNotAllowed, type GuardSettings, guardUrl } from './guard'

export const MAX_OPEN_PER_LANE = 128
export const MAX_WAITING_PER_LANE = 1000
/** The codes that Node gives to a certificate that fails verification. */
const BAD_CERTIFICATE = /^(?!ERR_SSL_).*(?:CERT|CRL)|^(?:UNABLE_TO_|INVALID_CA|INVALID_PURPOSE|PATH_LENGTH|UNSPECIFIED)/

export interface OutboundRequest {
  url: URL
  method: 'GET' | 'POST'
  headers: HttpHeaders
  body?: string
  maxAnswerBytes: number
  /** By default Node's own limit, 16 KB. */
  maxHeaderBytes?: number
  /** The only deadline. It covers waiting in the lane, resolving, connecting and reading. */
  signal: AbortSignal
}

export interface OutboundAnswer {
  status: number
  headers: HttpHeaders
  /** Left out if the body was larger than `maxAnswerBytes`. */
  body?: Buffer
}

/**
 * Calls a URL that a user gave, and follows no redirect. A request may arrive twice: send only what is safe to repeat.
 * A lane is a named queue, such as one organization's webhook calls. Each has its own limits and delays no other.
 */
export type Outbound = (lane: string, request: OutboundRequest) => Promise<OutboundAnswer>

export function createOutbound(settings: GuardSettings, resolve: Resolver = createDnsResolver()): Outbound {
  const client = new HttpClient({
    notPublic: addressNotAllowed,
    resolve: sharingLookups(resolve),
    // A host that the operator allowed may be known only to the hosts file, or under a search domain.
    resolveAny: sharingLookups(resolveBySystem),
    // The server's calls use no proxy.
    environment: {},
    decompress: false,
    connectTimeoutMs: 0,
  })
  const lanes = new Map<string, PQueue>()

  function openLane(lane: string): PQueue {
    const queue = new PQueue({ concurrency: MAX_OPEN_PER_LANE })
    queue.on('idle', () => lanes.delete(lane))
    lanes.set(lane, queue)
    return queue
  }

  return async (lane, { signal, body, maxAnswerBytes, maxHeaderBytes = maxHeaderSize, ...target }) => {
    const { url } = target
    const requirePublicAddress = guardUrl(settings, url) === 'if_public'
    const request = { ...target, body: body ? Buffer.from(body) : undefined, maxHeaderBytes, requirePublicAddress }
    const queue = lanes.get(lane) ?? openLane(lane)
    if (queue.size >= MAX_WAITING_PER_LANE) throw fault('busy', 'busy', `Too many calls are waiting for ${url.host}.`)
    return queue.add(async () => readAnswer(await send(client, request, signal), maxAnswerBytes), { signal })
  }
}

/** Sends the request again if it took a kept-alive connection that the other side was just closing. */
async function send(client: HttpClient, request: GuardedRequest, signal: AbortSignal): Promise<HttpResponse> {
  let wasReused = false
  try {
    return await client.send({ ...request, onReuse: () => (wasReused = true) }, signal)
  } catch (error) {
    const code = String((error as NodeJS.ErrnoException).code)
    if (wasReused && ['UND_ERR_SOCKET', 'ECONNRESET'].includes(code)) return send(client, request, signal)
    if (!BAD_CERTIFICATE.test(code)) throw error
    throw fault('unavailable', 'certificate', `${request.url.host} has no valid certificate.`, error)
  }
}

async function readAnswer({ status, headers, chunks }: HttpResponse, maxBytes: number): Promise<OutboundAnswer> {
  const body = await readUpTo(chunks(), maxBytes)
  // undici frees a connection one turn of the event loop later. Until then, the next call would open another.
  await setImmediate()
  return { status, headers, ...(body && { body }) }
}
