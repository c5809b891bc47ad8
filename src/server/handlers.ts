import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http'
import { MAX_API_REQUEST_BYTES } from '@/core/limits'
import type { Log } from '@/platform/log'

// HTTP helpers shared by the front door (the process on the public port) and its worker process.

export type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<void> | void

/** How many of a request's calls are within its key's rate limit. The front door always overwrites this header. */
export const ALLOWED_CALLS_HEADER = 'x-budgetbrake-allowed-calls'

export const SECURITY_HEADERS = new Map([
  ['content-security-policy', "frame-ancestors 'none'; object-src 'none'; base-uri 'none'"],
  ['x-frame-options', 'DENY'],
  ['x-content-type-options', 'nosniff'],
  // Set-up and invitation links are secrets.
  ['referrer-policy', 'no-referrer'],
])

const BYTES_PER_COST = 2048

/** The cost of reading a request, where an ordinary call is 1. A body of unknown length counts as the largest. */
export function costOf({ headers }: IncomingMessage): number {
  const bytes = headers['transfer-encoding'] ? MAX_API_REQUEST_BYTES : Number(headers['content-length'] ?? 0)
  return Math.max(Math.ceil(bytes / BYTES_PER_COST), 1)
}

export function withErrorHandling(
  log: Log,
  handler: (...exchange: Parameters<Handler>) => Promise<void>,
): RequestListener {
  return (request, response) =>
    void handler(request, response).catch((err: unknown) => {
      log.error({ err }, 'A request failed')
      if (response.headersSent) response.destroy()
      else sendText(response, 500, "The request failed. The server's log has the cause.")
    })
}

export function sendText(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8', 'cache-control': 'no-store' })
  response.end(`${text}\n`)
}
