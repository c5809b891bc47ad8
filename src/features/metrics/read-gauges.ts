import { setTimeout as sleep } from 'node:timers/promises'
import { Gauge, Registry } from 'prom-client'
import type { Services } from '@/ledger/services'

/** Under Prometheus's 10 s, so that a stalled database does not take the process's own metrics with it. */
const TIMEOUT_MS = 5000

interface Standing {
  lagByNetwork: Record<string, number> | null
  overduePayments: number
  pendingApprovals: number
  databaseBytes: number
}

async function readStanding({ pool, ledger }: Services): Promise<Standing | undefined> {
  const { rows } = await pool.query<Standing>(
    `SELECT
      (SELECT json_object_agg(network, greatest(extract(epoch FROM $1 - greatest(caught_up_at, since)), 0))
        FROM (SELECT network, min(registered_at) AS since FROM wallets GROUP BY network) watched
        LEFT JOIN chain_statuses USING (network)) AS "lagByNetwork",
      (SELECT count(*)::int FROM payments
        WHERE closed_at IS NULL AND valid_before < $1::timestamptz - interval '10 minutes') AS "overduePayments",
      (SELECT count(*)::int FROM approvals
        WHERE status = 'pending' AND payment_id IS NULL AND expires_at > $1) AS "pendingApprovals",
      pg_database_size(current_database())::float8 AS "databaseBytes"`,
    [await ledger.now()],
  )
  return rows[0]
}

/** What the database says of the whole installation. It shows a dead indexer, which could not report on itself. */
export async function readGauges(services: Services): Promise<Registry> {
  const standing = await Promise.race([readStanding(services), sleep(TIMEOUT_MS, undefined, { ref: false })]).catch(
    (err: unknown) => void services.log.warn({ err }, "The database's metrics could not be read"),
  )
  const registry = new Registry()
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name: `budgetbrake_${name}`, help, labelNames, registers: [registry] })
  gauge('database_up', 'Whether the database answered this scrape.').set(standing ? 1 : 0)
  if (!standing) return registry
  const lag = gauge('indexer_lag_seconds', 'The time since the books last caught up with a chain.', 'network')
  for (const [network, seconds] of Object.entries(standing.lagByNetwork ?? {})) lag.set({ network }, seconds)
  gauge('overdue_payments', 'Payments still open 10 minutes after their expiry.').set(standing.overduePayments)
  gauge('pending_approvals', 'Payments that wait for a person.').set(standing.pendingApprovals)
  gauge('database_bytes', "The database's size on disk.").set(standing.databaseBytes)
  return registry
}
