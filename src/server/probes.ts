import type { IncomingMessage, ServerResponse } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { metricsOf } from '@/features/metrics/metrics'
import { readGauges } from '@/features/metrics/read-gauges'
import type { Services } from '@/ledger/services'
import { migrationsBehind } from '@/platform/migrate'
import { hashToken } from '@/platform/secrets'
import { sendText } from './send-text'

const READY_TIMEOUT_MS = 3000

/** Answers `/readyz`. Probes that come together share one query, so a flood of them takes one connection. */
export function createReadiness({ pool }: Services, stopping?: AbortSignal): (to: ServerResponse) => Promise<void> {
  let reading: Promise<number | undefined> | undefined
  return async (response) => {
    if (stopping?.aborted) return sendText(response, 503, 'The server is stopping.')
    reading ??= Promise.race([migrationsBehind(pool), sleep(READY_TIMEOUT_MS, undefined, { ref: false })])
      .catch(() => undefined)
      .finally(() => (reading = undefined))
    const behind = await reading
    if (behind === undefined) return sendText(response, 503, 'The database cannot be reached.')
    if (behind !== 0) return sendText(response, 503, "The database's schema is not this version's.")
    sendText(response, 200, 'Ready')
  }
}

export async function sendMetrics(
  services: Services,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { metricsToken } = services.settings
  const registry = metricsOf(services)?.registry
  if (!metricsToken || !registry) return sendText(response, 404, 'Not found')
  const [, token = ''] = /^Bearer +(\S+) *$/i.exec(request.headers.authorization ?? '') ?? []
  // By their hashes, so that the time taken says nothing of the token.
  if (hashToken(token) !== hashToken(metricsToken)) {
    response.setHeader('www-authenticate', 'Bearer')
    return sendText(response, 401, 'Send the metrics token, as "Authorization: Bearer …".')
  }
  const gauges = await readGauges(services)
  const text = (await registry.metrics()) + (await gauges.metrics())
  response.writeHead(200, { 'content-type': registry.contentType, 'cache-control': 'no-store' }).end(text)
}
