import { lookup } from 'node:dns/promises'
import { messageOf } from '@/core/errors'
import { HttpClient, type StoredBody } from '@/http/http-client'
import { isPublicAddress } from '@/http/public-address'
import type { HttpHeaders, HttpResponse } from '@/http/response'
import { notPublic } from './failure'

/** A body on a gateway's disk. It is never parsed, so its bytes alone say which purchase it is. */
export interface SpooledBody extends StoredBody {
  /** The SHA-256 of its bytes, without a multipart form's boundary or a JSON-RPC call's id. */
  hash: string
  /** The ids of a JSON-RPC call or batch, each as JSON. */
  callIds?: string[]
}

export interface HttpRequest {
  url: URL
  method: string
  headers: HttpHeaders
  body?: Buffer | SpooledBody
}

/** A request to a host that the server has allowed. */
export interface AllowedRequest extends HttpRequest {
  requirePublicAddress: boolean
  maySignIn?: boolean
}

/** Sends one request to a seller. A program's own `fetch`, which may add a proxy, headers or tracing, replaces `http`. */
export async function sendToSeller(
  http: HttpClient,
  fetch: typeof globalThis.fetch | undefined,
  request: AllowedRequest,
  signal: AbortSignal,
): Promise<HttpResponse> {
  if (!fetch) return http.send(request, signal)
  const { url, method, headers, body, requirePublicAddress } = request
  if (requirePublicAddress) await checkPublic(url)
  const init = { method, headers, body: body as BodyInit | undefined, redirect: 'manual' as const, signal }
  return toHttpResponse(await fetch(url.href, init))
}

/** Prefers the error's code to its message, which may quote the seller's certificate or be empty. */
export function describeNetworkError(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException
  const proxyStatus = /^Proxy response \((\d+)\)/.exec(messageOf(error))?.[1]
  if (proxyStatus) return `the proxy answered ${proxyStatus}`
  return code === 'UND_ERR_SOCKET' ? 'the connection closed' : (code ?? messageOf(error))
}

/** A program's `fetch` may connect to any of a name's addresses, so all of them must be public. */
async function checkPublic({ hostname }: URL): Promise<void> {
  const found = await lookup(hostname.replace(/^\[|\]$/g, ''), { all: true })
  if (!found.every(({ address }) => isPublicAddress(address))) throw notPublic(hostname)
}

function toHttpResponse(response: Response): HttpResponse {
  const headers = Object.fromEntries(response.headers)
  // `fetch` has already decompressed the body.
  if (headers['content-encoding']) {
    delete headers['content-encoding']
    delete headers['content-length']
  }
  const reader = response.body?.getReader()
  const cut = (): void => void reader?.cancel().catch(() => undefined)
  async function* chunks(): AsyncGenerator<Buffer> {
    try {
      for (let read; (read = await reader?.read())?.value;) yield Buffer.from(read?.value ?? [])
    } finally {
      cut()
    }
  }
  const { status, statusText } = response
  return { status, statusText, headers, cookies: response.headers.getSetCookie(), chunks, discard: cut }
}
