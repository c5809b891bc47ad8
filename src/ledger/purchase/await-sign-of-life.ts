import { setTimeout as sleep } from 'node:timers/promises'
import { LEASE_SECONDS } from '@/core/limits'
import { SECOND_MS } from '@/core/time'
import type { Statement } from '../books/sql'
import type { Ledger } from '../ledger'

const FIRST_PAUSE_MS = 20
const LONGEST_PAUSE_MS = 500

const READ_SILENCE: Statement = {
  name: 'read-silence',
  text: `SELECT json_build_object('oldestLease', min(lease_at), 'anyInDoubt', bool_or(in_doubt))::text AS result
    FROM json_array_elements_text($1::json) AS r(id), LATERAL (SELECT * FROM payments WHERE id = r.id LIMIT 1) p
    WHERE delivery <> 'delivered' AND status NOT IN ('failed', 'expired') AND (in_doubt OR lease_at < $2::timestamptz)`,
}

/** Waits, without the lock or a connection, until these payments are delivered, renew their lease or fall in doubt. */
export async function awaitSignOfLife(
  ledger: Ledger,
  paymentIds: string[],
  since: Date,
  signal?: AbortSignal,
): Promise<void> {
  const values = [JSON.stringify(paymentIds), since.toISOString()]
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
    await sleep(pauseMs, undefined, { signal })
    const silent = await ledger.read<{ oldestLease: string | null; anyInDoubt: boolean | null }>(READ_SILENCE, values)
    if (!silent?.oldestLease || silent.anyInDoubt) return
    if ((await ledger.now()).getTime() - Date.parse(silent.oldestLease) >= LEASE_SECONDS * SECOND_MS) return
  }
}
