import { addMs, SECOND_MS } from '@/core/time'
import type { Services } from '@/ledger/services'

/** A gateway calls `hello` every 30 seconds, so this allows for two calls that were lost. */
const RUNNING_SECONDS = 95

export interface GatewayStatus {
  /** The setting, or else what a gateway last said. Null if there is neither. */
  url: string | null
  isRunning: boolean
  /** A running gateway has another phrase than the installation's, and so signs nothing. */
  hasWrongPhrase: boolean
}

export async function readGatewayStatus({ db, settings }: Services, now: Date): Promise<GatewayStatus> {
  const seen = await db.gatewayKey.findMany({
    where: { revokedAt: null, lastSeenAt: { not: null } },
    orderBy: { lastSeenAt: 'desc' },
  })
  const since = addMs(now, -RUNNING_SECONDS * SECOND_MS)
  const running = seen.filter(({ lastSeenAt }) => lastSeenAt && lastSeenAt > since)
  const best = running.find(({ phraseMatches }) => phraseMatches) ?? seen[0]
  return {
    url: settings.gatewayUrl ?? best?.url ?? null,
    isRunning: running.length > 0,
    hasWrongPhrase: running.some(({ phraseMatches }) => !phraseMatches),
  }
}
