import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http'
import type { Log } from './log'
import { hashToken } from './secrets'

// The plain HTTP answers that the server and the gateway have in common.

export type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<void> | void

export const SECURITY_HEADERS = new Map([
  ['content-security-policy', "frame-ancestors 'none'; object-src 'none'; base-uri 'none'"],
  ['x-frame-options', 'DENY'],
  ['x-content-type-options', 'nosniff'],
  // Set-up and invitation links are secrets.
  ['referrer-policy', 'no-referrer'],
])

export function withErrorHandling(
  log: Log,
  handler: (...exchange: Parameters<Handler>) => Promise<void>,
): RequestListener {
  return (request, response) =>
    void handler(request, response).catch((err: unknown) => {
      log.error({ err }, 'A request failed')
      if (response.headersSent) response.destroy()
      else sendText(response, 500, 'The request failed. The log has the cause.')
    })
}

export function sendText(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8', 'cache-control': 'no-store' })
  response.end(`${text}\n`)
}

export interface MetricsSource {
  token: string
  /** The metrics in Prometheus's text format. */
  read: () => Promise<string>
}

/** Answers `/metrics`, which does not exist without a source. */
export async function sendMetrics(
  source: MetricsSource | undefined,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  if (!source) return sendText(response, 404, 'Not found')
  const [, token = ''] = /^Bearer +(\S+) *$/i.exec(request.headers.authorization ?? '') ?? []
  // Compare hashes, so that timing reveals nothing about the token.
  if (hashToken(token) !== hashToken(source.token)) {
    response.setHeader('www-authenticate', 'Bearer')
    return sendText(response, 401, 'Send the metrics token, as "Authorization: Bearer …".')
  }
  const text = await source.read()
  const headers = { 'content-type': 'text/plain; version=0.0.4; charset=utf-8', 'cache-control': 'no-store' }
  response.writeHead(200, headers).end(text)
}
