import { formatUsd } from '@/core/money'
import { addMs, DAY_MS, HOUR_MS, SECOND_MS, startOf } from '@/core/time'
import type { Ledger } from '@/generated/prisma/client'
import type { Queries } from '@/platform/database'
import { hashEvent } from './books/audit-chain'
import type { Services } from './services'

export interface Verification {
  organizationId: string
  name: string
  events: bigint
  /** The hash of the last event. Kept elsewhere, it shows later whether history was rewritten. */
  head: string
  /** Empty where the books are right. */
  problems: string[]
}

const EVENTS_PER_PAGE = 2000

/** Recomputes every counter from the payments and checks every chain of hashes. Payments go on meanwhile. */
export async function verifyBooks({ db, ledger }: Pick<Services, 'db' | 'ledger'>): Promise<Verification[]> {
  const verifications: Verification[] = []
  for (const { id: organizationId, name } of await db.organization.findMany({ orderBy: { id: 'asc' } })) {
    const verify = async (snapshot: Queries): Promise<Verification> => {
      await snapshot.$executeRaw`SET LOCAL statement_timeout = 0`
      const row = await snapshot.ledger.findUniqueOrThrow({ where: { organizationId } })
      const problems = [
        ...(await checkCounters(snapshot, organizationId, await ledger.now())),
        ...(await checkChain(snapshot, row)),
      ]
      return { organizationId, name, events: row.auditSequence, head: row.auditHead, problems }
    }
    verifications.push(await db.$transaction(verify, { isolationLevel: 'RepeatableRead', timeout: DAY_MS }))
  }
  return verifications
}

interface Mismatch {
  name: string
  windowStart: Date
  heldMicros: bigint
  heldCount: bigint
  micros: bigint
  count: bigint
}

// In SQL, so that it shares no code with what it checks.
async function checkCounters(db: Queries, organizationId: string, now: Date): Promise<string[]> {
  const secondsFrom = startOf(addMs(now, -HOUR_MS), SECOND_MS)
  const mismatches = await db.$queryRaw<Mismatch[]>`
    WITH spend AS (
      SELECT agent_id, money, created_at AS at, amount_micros FROM payments
      WHERE organization_id = ${organizationId} AND status NOT IN ('failed', 'expired')
      UNION ALL
      SELECT agent_id, money, spent_at, amount_micros FROM transfers
      WHERE organization_id = ${organizationId} AND agent_id IS NOT NULL AND expected_at IS NULL
    ), summed AS (
      SELECT unit || '/' || agent_id || '/' || money::text AS name, date_trunc(unit, at, 'UTC') AS window_start,
        sum(amount_micros) AS micros, count(*) AS count
      FROM spend, unnest(ARRAY['day', 'second']) AS unit
      WHERE unit = 'day' OR at >= ${secondsFrom} GROUP BY 1, 2
    ), held AS (
      SELECT * FROM counters WHERE organization_id = ${organizationId}
        AND (name LIKE 'day/%' OR (name LIKE 'second/%' AND window_start >= ${secondsFrom}))
    )
    SELECT * FROM (
      SELECT name, window_start AS "windowStart",
        coalesce(held.micros, 0) AS "heldMicros", coalesce(held.count, 0)::bigint AS "heldCount",
        coalesce(summed.micros, 0)::bigint AS micros, coalesce(summed.count, 0) AS count
      FROM summed FULL JOIN held USING (name, window_start)) compared
    WHERE "heldMicros" <> micros OR "heldCount" <> count ORDER BY 1, 2 LIMIT 100`
  return mismatches.map(
    (row) =>
      `Counter ${row.name} at ${row.windowStart.toISOString()} holds $${formatUsd(row.heldMicros)} in ${row.heldCount} payments, ` +
      `but the payments add up to $${formatUsd(row.micros)} in ${row.count}.`,
  )
}

async function checkChain(db: Queries, { organizationId, auditSequence, auditHead }: Ledger): Promise<string[]> {
  let last = { sequence: 0n, hash: '' }
  for (;;) {
    const where = { organizationId, sequence: { gt: last.sequence } }
    const events = await db.auditEvent.findMany({ where, orderBy: { sequence: 'asc' }, take: EVENTS_PER_PAGE })
    if (events.length === 0) break
    for (const event of events) {
      if (event.sequence !== last.sequence + 1n) return [`Audit event ${last.sequence + 1n} is missing.`]
      if (event.hash !== hashEvent(last.hash, event)) return [`Audit event ${event.sequence} does not match its hash.`]
      last = event
    }
  }
  if (last.sequence === auditSequence && last.hash === auditHead) return []
  return [`The audit ends at event ${last.sequence}, but the ledger's head is another, at event ${auditSequence}.`]
}
