import { addMs, SECOND_MS } from '@/core/time'
import type { Statement } from '@/ledger/books/sql'
import type { Services } from '@/ledger/services'

/** A gateway calls `hello` every 30 seconds, so this allows for two calls that were lost. */
const RUNNING_SECONDS = 95

interface Hello {
  lastSeenAt: string
  url: string
  phraseMatches: boolean
}

/** A prepared statement, since `whoami` reads it and a gateway calls that for every request. */
const READ_HELLOS: Statement = {
  name: 'read-gateway-hellos',
  text: `SELECT to_json(ARRAY(
    SELECT json_build_object('lastSeenAt', last_seen_at, 'url', url, 'phraseMatches', phrase_matches)
    FROM gateway_keys WHERE revoked_at IS NULL AND last_seen_at IS NOT NULL ORDER BY last_seen_at DESC))::text AS result`,
}

export interface GatewayStatus {
  now: Date
  /** The setting, or else what a gateway last said. Null if there is neither. */
  url: string | null
  isRunning: boolean
  /** A running gateway has another phrase than the installation's, and so signs nothing. */
  hasWrongPhrase: boolean
}

export async function readGatewayStatus({ ledger, settings }: Services): Promise<GatewayStatus> {
  const [seen = [], now] = await Promise.all([ledger.read<Hello[]>(READ_HELLOS, []), ledger.now()])
  const since = addMs(now, -RUNNING_SECONDS * SECOND_MS)
  const running = seen.filter(({ lastSeenAt }) => new Date(lastSeenAt) > since)
  const best = running.find(({ phraseMatches }) => phraseMatches) ?? seen[0]
  return {
    now,
    url: settings.gatewayUrl ?? best?.url ?? null,
    isRunning: running.length > 0,
    hasWrongPhrase: running.some(({ phraseMatches }) => !phraseMatches),
  }
}
