import type { Answer } from '@/client/answer'
import type { Payment } from '@/client/library/types'
import type { HttpHeaders } from '@/http/response'

const HOP_BY_HOP = /^(?:connection|keep-alive|te|trailer|transfer-encoding|upgrade|http2-settings)$|^proxy-/

/** Leaves out the headers that are about one connection, including those that `Connection` names. */
export function withoutHopByHop(headers: HttpHeaders): HttpHeaders {
  const named = new Set(headers.connection?.toLowerCase().split(/\s*,\s*/))
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name) && !named.has(name)))
}

/** The headers with which a seller could pose as the gateway, act on its host, or give orders to a proxy before it. */
const NOT_FROM_SELLERS =
  /^(?:set-cookie2?|clear-site-data|strict-transport-security|alt-svc|nel|report-to|reporting-endpoints|service-worker-allowed|refresh|x-sendfile|x-lighttpd-send-file|x-reproxy-url|surrogate-control)$|^(?:budgetbrake[-_]|access-control-|x-accel-|content-security-policy)|-cache-control$/

/** The gateway may share its host with the dashboard, so a browser must never run a seller's page as that host's. */
export const INERT_PAGE_HEADERS = {
  'content-security-policy': "sandbox; default-src 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
}

/** The headers that the caller gets with a seller's answer. `gatewayUrl` is the address that callers use. */
export function toCallerHeaders(answer: Answer, payment: Payment | undefined, gatewayUrl: string): HttpHeaders {
  const { location, 'cache-control': caching = '', ...others } = withoutHopByHop(answer.headers)
  const passed = Object.entries(others)
    .filter(([name]) => !NOT_FROM_SELLERS.test(name))
    .map(([name, value]): [string, string] => [name, redirectLinks(name, value, answer.url, gatewayUrl)])
  // A shared cache does not know that `Budgetbrake-Key` names the caller, and would give one agent another's answer.
  const directives = caching.split(/\s*,\s*/).filter((one) => one && !/^(?:public|private|s-maxage)/i.test(one))
  const headers: HttpHeaders = {
    ...Object.fromEntries(passed),
    ...(location !== undefined && relocate(answer, location, gatewayUrl)),
    ...INERT_PAGE_HEADERS,
    'cache-control': ['private', ...directives].join(', '),
    // Keeps nginx from holding back a stream.
    'x-accel-buffering': 'no',
    ...(payment && {
      'budgetbrake-payment': payment.intentId,
      'budgetbrake-amount-usd': payment.amountUsd,
      'budgetbrake-idempotency-key': Buffer.from(payment.idempotencyKey).toString('latin1'),
      'budgetbrake-replayed': String(payment.replayed),
    }),
  }
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, toSendable(value)]))
}

/**
 * A client that follows `Location` sends the agent's key along, so `Location` must never name a seller. A redirect
 * that the gateway did not follow leads to another price or a forbidden host, so no client should follow it unasked.
 */
function relocate({ status, url }: Answer, location: string, gatewayUrl: string): HttpHeaders {
  const followable = (status < 300 || status >= 400) && toPayUrl(location, url, gatewayUrl)
  return followable
    ? { location: followable }
    : { 'budgetbrake-location': URL.parse(location, url.href)?.href ?? location }
}

/** SDKs follow these for the next page or a job's status, with the agent's key, so they too must lead to the gateway. */
function redirectLinks(name: string, value: string, base: URL, gatewayUrl: string): string {
  const rewrite = (target: string): string => toPayUrl(target, base, gatewayUrl) ?? target
  if (name === 'link') return value.replace(/<([^<>]*)>/g, (_link, target: string) => `<${rewrite(target)}>`)
  return /^(?:(?:content|operation|resource)-location|azure-asyncoperation)$/.test(name) ? rewrite(value) : value
}

/** Undefined for what is not a URL of the web. */
function toPayUrl(target: string, base: URL, gatewayUrl: string): string | undefined {
  const url = URL.parse(target, base.href)
  return url && /^https?:$/.test(url.protocol) ? `${gatewayUrl}/pay/${url.href}` : undefined
}

/** Node refuses to send some characters, and a paid answer must not be lost over one. */
function toSendable(value: string): string {
  const bytes = /[\u0100-\uffff]/.test(value) ? Buffer.from(value).toString('latin1') : value
  return bytes.replace(/[^\t\x20-\x7e\x80-\xff]/g, '')
}
