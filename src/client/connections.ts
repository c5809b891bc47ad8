import { lookup } from 'node:dns/promises'
import http from 'node:http'
import https from 'node:https'
import { MAX_CHALLENGE_BYTES } from '@/core/limits'
import { namesPrivateAddress, type Resolver } from '@/core/public-address'
import { SECOND_MS } from '@/core/time'
import type { HttpRequest } from './order'
import { lookupPublic, notPublic } from './public-address'
import { type HttpResponse, NodeResponse } from './http-response'

export interface GuardedRequest extends HttpRequest {
  requirePublicAddress: boolean
}

// Room for the largest challenge in base64, beside other headers.
const MAX_HEADER_BYTES = 2 * MAX_CHALLENGE_BYTES
// Below the time after which most servers close an idle connection, so that nothing is sent into a closing one.
const IDLE_MS = 4 * SECOND_MS
const DEFAULT_HEADERS = { accept: '*/*', 'accept-encoding': 'gzip, br', 'user-agent': 'budgetbrake' }

type Pool = Record<'http' | 'https', http.Agent>

function openPool(options: http.AgentOptions): Pool {
  const shared = { ...options, keepAlive: true, timeout: IDLE_MS }
  return { http: new http.Agent(shared), https: new https.Agent(shared) }
}

/** Kept-alive HTTP. A request is sent once and no redirect is followed, which `fetch` does not promise. */
export class Connections {
  // Two pools, so that a request that needs a public address never takes a connection that was not checked.
  readonly #anywhere: Pool = openPool({})
  readonly #publicOnly: Pool

  constructor(resolve: Resolver = (hostname) => lookup(hostname, { all: true })) {
    this.#publicOnly = openPool({ lookup: lookupPublic(resolve) })
  }

  send(
    { url, method, headers, body, requirePublicAddress }: GuardedRequest,
    signal?: AbortSignal,
  ): Promise<HttpResponse> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted()
      if (requirePublicAddress && namesPrivateAddress(url)) throw notPublic(url.hostname)

      const pool = requirePublicAddress ? this.#publicOnly : this.#anywhere
      const [transport, agent] = url.protocol === 'https:' ? [https, pool.https] : [http, pool.http]
      const length = body && { 'content-length': body.length }
      const request = transport.request(url, {
        agent,
        method,
        headers: { ...DEFAULT_HEADERS, ...headers, ...length },
        maxHeaderSize: MAX_HEADER_BYTES,
        signal,
      })
      request.on('response', (message) => {
        if ((message.statusCode ?? 0) >= 200) resolve(new NodeResponse(message))
        else request.destroy(new Error('its status is not one of HTTP'))
      })
      request.on('error', reject)
      request.on('close', () => reject(new Error('the connection closed')))
      request.end(body)
    })
  }

  close(): void {
    for (const agent of [this.#anywhere, this.#publicOnly].flatMap((pool) => Object.values(pool))) agent.destroy()
  }
}
