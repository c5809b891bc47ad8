import { setTimeout as sleep } from 'node:timers/promises'
import type { z } from 'zod'
import type { Settings } from '@/platform/settings'
import type { CdpCredentials } from './connection'
import { cdpFault, type CdpErrorCode, isCdpFault } from './errors'

export interface CdpRequest {
  /** Under the API's root. */
  path: string
  /** Makes it a POST. */
  write?: { body: Record<string, unknown>; idempotencyKey: string }
}

/** Another server's request with the same idempotency key is under way. */
const IN_PROGRESS = 409
const IN_PROGRESS_PAUSE_MS = 100

const ERRORS_BY_STATUS: Record<number, CdpErrorCode> = {
  401: 'cdp_unauthorized',
  404: 'cdp_account_not_found',
  429: 'cdp_rate_limited',
}

/** Not through a `CdpClient`: those share one HTTP client per process, which has the credentials of the last one made. */
async function headersFor(
  credentials: CdpCredentials,
  url: URL,
  { write }: CdpRequest,
): Promise<Record<string, string>> {
  process.env.DISABLE_CDP_ERROR_REPORTING = process.env.DISABLE_CDP_USAGE_TRACKING = 'true'
  const { getAuthHeaders } = await import('@coinbase/cdp-sdk/auth')
  const headers = await getAuthHeaders({
    ...credentials,
    requestMethod: write ? 'POST' : 'GET',
    requestHost: url.host,
    requestPath: url.pathname,
    requestBody: write?.body,
  })
  return write ? { ...headers, 'X-Idempotency-Key': write.idempotencyKey } : headers
}

/** Asks CDP as one organization, within the operator's time limit. Whatever goes wrong there is a CDP fault. */
export async function callCdp<Answer>(
  { cdpOrigin, cdpTimeoutMs }: Settings,
  credentials: CdpCredentials,
  request: CdpRequest,
  answerSchema: z.ZodType<Answer>,
): Promise<Answer> {
  const url = new URL(`/platform${request.path}`, cdpOrigin)
  const init = request.write && { method: 'POST', body: JSON.stringify(request.write.body) }
  let signal: AbortSignal | undefined
  try {
    for (;;) {
      const headers = await headersFor(credentials, url, request)
      // Only now, since the first call has had to load the SDK.
      signal ??= AbortSignal.timeout(cdpTimeoutMs)
      const response = await fetch(url, { ...init, headers, signal, redirect: 'error' })
      const { ok, status } = response
      if (ok) return answerSchema.parse(await response.json())
      await response.body?.cancel()
      if (status !== IN_PROGRESS) {
        const errorCode = ERRORS_BY_STATUS[status] ?? (status < 500 ? 'cdp_refused' : 'cdp_unavailable')
        throw cdpFault(errorCode, new Error(`CDP answered ${status}`))
      }
      await sleep(IN_PROGRESS_PAUSE_MS, undefined, { signal })
    }
  } catch (error) {
    if (isCdpFault(error)) throw error
    // Only a network's error is kept for the log. A parser's can quote the signature.
    throw cdpFault(signal?.aborted ? 'cdp_timeout' : 'cdp_unavailable', error instanceof TypeError && error.cause)
  }
}
