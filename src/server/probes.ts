import type { ServerResponse } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { errorCode } from '@/core/errors'
import { metricsOf, readGauges } from '@/features/metrics/metrics'
import type { Services } from '@/ledger/services'
import { migrationsBehind } from '@/platform/migrate'
import { type MetricsSource, sendText } from '@/platform/replies'

const READY_TIMEOUT_MS = 3000
/** However many probes come, a write is tried no more often than this. */
const WRITE_EVERY_MS = 2000

const UNREACHABLE = 'The database cannot be reached.'
const NO_WRITE = "The database cannot commit a write. The server's log has the cause."
/** Our messages by Postgres's error code. Its own messages name files, and `/readyz` is public. */
const WRITE_ERRORS: Record<string, string> = {
  '53100': "The database's disk is full.",
  '25006': 'The database is read-only. It may be a standby, or out of space.',
}
const OVER_TEMP_FILE_LIMIT = '53400'

// A row update can succeed on a full disk, in space that Postgres already has. So the probe also makes Postgres write a
// temporary file of about 140 KB.
const CHANGE_ROW = 'UPDATE installation SET id = id'
const WRITE_FILE = `SELECT set_config('work_mem', '64kB', true), set_config('temp_tablespaces', '', true);
  SELECT count(*) FROM generate_series(1, 10000)`

async function checkWrite({ pool, log }: Services): Promise<string | undefined> {
  try {
    await pool.query(CHANGE_ROW)
    await pool.query(WRITE_FILE)
    return undefined
  } catch (err) {
    if (errorCode(err) === OVER_TEMP_FILE_LIMIT) return undefined
    log.error({ err }, 'The database cannot commit a write')
    return WRITE_ERRORS[String(errorCode(err))] ?? NO_WRITE
  }
}

/** Answers `/readyz`. Probes that come together share one check, so a flood of them takes one connection. */
export function createReadiness(services: Services, stopping?: AbortSignal): (to: ServerResponse) => Promise<void> {
  let checking: Promise<string | undefined> | undefined
  let writing: Promise<string | undefined> | undefined

  async function checkReadiness(): Promise<string | undefined> {
    const timeout = sleep(READY_TIMEOUT_MS, undefined, { ref: false })
    const behind = await Promise.race([migrationsBehind(services.pool), timeout]).catch(() => undefined)
    if (behind === undefined) return UNREACHABLE
    if (behind !== 0) return "The database's schema is not this version's."
    // Reuse the write check in progress, so that hung writes do not pile up.
    writing ??= checkWrite(services).finally(() => setTimeout(() => (writing = undefined), WRITE_EVERY_MS).unref())
    return Promise.race([writing, timeout.then(() => 'The database did not commit a write in time.')])
  }

  return async (response) => {
    if (stopping?.aborted) return sendText(response, 503, 'The server is stopping.')
    const error = await (checking ??= checkReadiness().finally(() => (checking = undefined)))
    sendText(response, error ? 503 : 200, error ?? 'Ready')
  }
}

export function metricsSourceOf(services: Services): MetricsSource | undefined {
  const { metricsToken: token } = services.settings
  const registry = metricsOf(services)?.registry
  if (!token || !registry) return undefined
  const read = async (): Promise<string> => {
    const gauges = await readGauges(services)
    return (await registry.metrics()) + (await gauges.metrics())
  }
  return { token, read }
}
