import { fault, isFault } from '@/core/errors'
import { hostOf } from '@/core/hosts'
import { MAX_REDIRECTS } from '@/core/limits'
import { toStorable } from '@/core/text'
import type { Services } from '@/ledger/services'
import { createOutbound, type OutboundAnswer, type OutboundRequest } from '@/platform/outbound/outbound'

const REDIRECTS = [301, 302, 303, 307, 308]
const MAX_MESSAGE_CHARACTERS = 500
/** What users are shown in place of undici's error codes. */
const CAUSES: Record<string, string> = {
  UND_ERR_HEADERS_OVERFLOW: 'its headers are too large',
  UND_ERR_SOCKET: 'ECONNRESET',
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: 'ECONNRESET',
}

export interface Problem {
  code: string
  message: string
}

interface Fetch extends Pick<OutboundRequest, 'url' | 'method' | 'maxAnswerBytes' | 'maxHeaderBytes'> {
  timeoutMs: number
  stop?: AbortSignal
}

/** Follows redirects, each through the address guard. `url` is the one that answered. Every failure is a fault. */
export async function fetchGuarded(
  services: Services,
  organizationId: string,
  { url, method, timeoutMs, stop, ...limits }: Fetch,
): Promise<OutboundAnswer & { url: URL }> {
  const send = services.once('outbound', () => createOutbound(services.settings))
  const deadline = AbortSignal.timeout(timeoutMs)
  const signal = stop ? AbortSignal.any([stop, deadline]) : deadline
  const explain = (error: NodeJS.ErrnoException): never => {
    if (isFault(error)) throw error
    if (deadline.aborted) throw fault('unavailable', 'timeout', `${url.host} did not answer in ${timeoutMs / 1000} s.`)
    const cause = CAUSES[error.code ?? ''] ?? error.code ?? 'no answer'
    throw fault('unavailable', 'unreachable', `${url.host} could not be read (${cause}).`)
  }
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const posts = method === 'POST'
    const headers = { accept: 'application/json', ...(posts && { 'content-type': 'application/json' }) }
    const request = { url, method, headers, body: posts ? '{}' : undefined, signal, ...limits }
    const answer = await send(`catalog/${organizationId}`, request).catch(explain)
    const { location } = answer.headers
    if (!REDIRECTS.includes(answer.status) || !location) return { ...answer, url }
    const next = URL.parse(location, url.href)
    if (!next || !/^https?:$/.test(next.protocol) || next.username || next.password)
      throw fault('invalid', 'redirected', `${hostOf(url)} redirects to something that is not a plain web address.`)
    url = next
    if (answer.status < 307) method = 'GET'
  }
  throw fault('invalid', 'redirected', `${hostOf(url)} redirects more than ${MAX_REDIRECTS} times.`)
}

/** What another's server did wrong, to be shown. Any other error is ours, and is thrown on. */
export function toProblem(error: unknown): Problem {
  if (!isFault(error)) throw error
  return { code: error.code, message: toStorable(error.message, MAX_MESSAGE_CHARACTERS) }
}
