import { isUtf8 } from 'node:buffer'
import { hash } from 'node:crypto'
import { canonicalJson, canonicalQuery, canonicalUrl } from '@/core/canonical'
import { JSON_RPC_COUNTERS, readCallIds } from '@/rails/paid-request/messages/json-rpc'
import type { HttpRequest } from './order'

/** What tells one purchase from another, and one end user's from another's. */
export interface Identity {
  /** Of the body's meaning, however it is spelt. No header counts. */
  requestHash: string
  /** The method, the URL and `requestHash`. A retry has the same. */
  fingerprint: string
  /** Of all else that a seller's answer may depend on. Only a retry with the same gets that answer. */
  headersHash: string
  /** Of a JSON-RPC call, whose answer repeats them. */
  callIds?: string[]
}

/** Headers that SDKs and proxies change on each try. */
const RETRY_HEADER =
  /(?:^|-)(?:retry|retries|attempts?)(?:-(?:count|num|number|attempts?))?$|^amz-sdk-|^x-stainless-(?:read-)?timeout$/
const TRACING_HEADER =
  /(?:^|-)(?:request|correlation|trace|span)-?id$|^(?:traceparent|tracestate|baggage|b3|newrelic|sentry-trace|x-cloud-trace-context|x-ot-span-context|grpc-trace-bin)$|^x-(?:b3|datadog)-|-traceparent$/

/** A longer body comes from a program, whose retry has the same bytes, and would take too long to parse. */
const MAX_CANONICAL_BYTES = 8 * 2 ** 20
const FORM = /^[^\s=&]+=\S*$/
const STRUCTURED_TYPE = /json|x-www-form-urlencoded|^multipart\//i

export function identify(request: HttpRequest): Identity {
  const { headers, body = Buffer.alloc(0) } = withFixedBoundary(request)
  const type = headers['content-type'] ?? ''
  const text = body.length <= MAX_CANONICAL_BYTES && isUtf8(body) ? body.toString() : ''
  const callIds = readCallIds(text)
  const isForm = FORM.test(text) || (text !== '' && type.includes('x-www-form-urlencoded'))
  const meaning =
    canonicalJson(text, (path) => callIds !== undefined && JSON_RPC_COUNTERS.includes(path)) ??
    (isForm ? canonicalQuery(body.toString('latin1')) : undefined)
  // An empty object asks for no more than no body does.
  const requestHash = hash('sha256', meaning === '{}' ? '' : (meaning ?? body))

  const counted = Object.entries(headers).filter(([name]) => !RETRY_HEADER.test(name) && !TRACING_HEADER.test(name))
  const sorted = counted.sort(([one], [other]) => (one < other ? -1 : 1))
  // A seller may take a body that is not declared as data letter for letter.
  const asSent = meaning && !STRUCTURED_TYPE.test(type) ? text : ''
  return {
    requestHash,
    fingerprint: `${request.method} ${canonicalUrl(request.url)} ${requestHash}`,
    headersHash: hash('sha256', JSON.stringify(sorted) + asSent),
    callIds,
  }
}

/** A multipart form gets a random boundary each time that it is sent. */
function withFixedBoundary({ headers, body }: HttpRequest): Pick<HttpRequest, 'headers' | 'body'> {
  const [, type, boundary] = /^(multipart\/.*?)boundary="?([^";]+)/i.exec(headers['content-type'] ?? '') ?? []
  if (!type || !boundary || !body) return { headers, body }
  const fixed = body.toString('latin1').replaceAll(`--${boundary}`, '--boundary')
  return { headers: { ...headers, 'content-type': type }, body: Buffer.from(fixed, 'latin1') }
}
