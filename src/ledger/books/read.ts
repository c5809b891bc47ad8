import { LEASE_SECONDS } from '@/core/limits'
import type { Approval, Mandate, Payment } from '@/generated/prisma/client'
import type { Tally } from '@/policy/decision'
import { ALREADY_PAID_MINUTES, BALANCE_FRESH_SECONDS } from '../terms'
import type { Locked } from './lock'
import type { Need, NeedOf } from './needs'
import type { Sql, Statement } from './sql'
import type { EncodedRow } from './table'
import { approvals, mandates, payments } from './tables'

// Each lookup is a lateral subquery with a limit, so that it stays a lookup by key whatever the planner believes.
// Answers come back in the order in which they were asked.
const READ: Statement = {
  name: 'read-books',
  text: `
  WITH purchases AS (
    SELECT * FROM json_to_recordset($3::json) AS r("agentId" text, "idempotencyKey" text, fingerprint text)
  ), aliases AS (
    SELECT k.* FROM purchases r, LATERAL (
      SELECT * FROM key_aliases WHERE agent_id = r."agentId" AND idempotency_key = r."idempotencyKey" LIMIT 1) k
  ), found_payments AS (
    SELECT p.* FROM purchases r, LATERAL (
      SELECT * FROM payments WHERE agent_id = r."agentId" AND idempotency_key = r."idempotencyKey" LIMIT 1) p
    UNION ALL
    SELECT p.* FROM (SELECT json_array_elements_text($5::json) AS id UNION ALL SELECT payment_id FROM aliases) r,
      LATERAL (SELECT * FROM payments WHERE id = r.id LIMIT 1) p
    UNION ALL
    SELECT p.* FROM json_to_recordset($4::json) AS r(fingerprint text, "clientId" text, "arrivedAt" timestamptz), LATERAL (
      SELECT * FROM payments
      WHERE fingerprint = r.fingerprint AND delivery <> 'delivered' AND status NOT IN ('failed', 'expired') AND NOT paid_again
        AND (closed_at IS NULL OR closed_at > $2::timestamptz - interval '${ALREADY_PAID_MINUTES} minutes')
        AND (in_doubt OR lease_at <= $2::timestamptz - interval '${LEASE_SECONDS} seconds'
          OR (lease_at < r."arrivedAt" AND NOT coalesce(client_id = r."clientId", false)))
      ORDER BY in_doubt DESC, lease_at LIMIT 100) p
  ), found_approvals AS (
    SELECT a.* FROM purchases r, LATERAL (
      SELECT * FROM approvals WHERE agent_id = r."agentId" AND idempotency_key = r."idempotencyKey" ORDER BY expires_at DESC LIMIT 1) a
    UNION ALL
    SELECT a.* FROM (SELECT DISTINCT fingerprint FROM purchases) r, LATERAL (
      SELECT * FROM approvals WHERE fingerprint = r.fingerprint AND expires_at > $2::timestamptz AND payment_id IS NULL OFFSET 0) a
    UNION ALL
    SELECT a.* FROM json_array_elements_text($6::json) AS r(id), LATERAL (SELECT * FROM approvals WHERE id = r.id LIMIT 1) a
    UNION ALL
    SELECT * FROM approvals
    WHERE $7::text = 'true' AND organization_id = $1 AND status IN ('pending', 'approved') AND payment_id IS NULL
  ), found_mandates AS (
    SELECT m.* FROM json_array_elements_text($12::json) AS r(id), LATERAL (SELECT * FROM mandates WHERE id = r.id LIMIT 1) m
    UNION ALL
    SELECT m.* FROM json_array_elements_text($13::json) AS r(id), LATERAL (
      SELECT * FROM mandates
      WHERE agent_id = r.id AND status IN ('pending', 'active', 'exhausted') AND expires_at > $2::timestamptz OFFSET 0) m
  )
  SELECT json_build_object(
    'aliases', (SELECT json_agg(json_build_array(agent_id, idempotency_key, payment_id)) FROM aliases),
    'payments', (SELECT json_agg(${payments.toJson('p')}) FROM found_payments p WHERE p.organization_id = $1),
    'approvals', (SELECT json_agg(${approvals.toJson('a')}) FROM found_approvals a WHERE a.organization_id = $1),
    'mandates', (SELECT json_agg(${mandates.toJson('m')}) FROM found_mandates m WHERE m.organization_id = $1),
    'counters', ARRAY(
      SELECT (SELECT json_build_array(micros::text, count) FROM counters
        WHERE organization_id = $1 AND name = r.name AND window_start = r."windowStart" AND bucket = r.bucket)
      FROM json_to_recordset($8::json) AS r(name text, "windowStart" timestamptz, bucket text)),
    'paces', ARRAY(
      SELECT (SELECT json_build_array(coalesce(sum(micros), 0)::text, coalesce(sum(count), 0)) FROM counters
        WHERE organization_id = $1 AND name = r.name AND window_start >= r.since AND window_start <> r."windowStart")
      FROM json_to_recordset($9::json) AS r(name text, "windowStart" timestamptz, since timestamptz)),
    'payees', ARRAY(
      SELECT (SELECT true FROM known_payees
        WHERE organization_id = $1 AND host = r.host AND network = r.network AND address = r.address)
      FROM json_to_recordset($10::json) AS r(host text, network text, address text)),
    'balances', ARRAY(
      SELECT (SELECT balance_micros::text FROM wallets
        WHERE organization_id = $1 AND address = r.address AND network = r.network
          AND balance_at > $2::timestamptz - interval '${BALANCE_FRESH_SECONDS} seconds')
      FROM json_to_recordset($11::json) AS r(network text, address text))
  )::text AS result`,
}

type EncodedTally = [micros: string, count: number] | null

interface Result {
  aliases: Found['aliases'] | null
  payments: EncodedRow[] | null
  approvals: EncodedRow[] | null
  mandates: EncodedRow[] | null
  counters: EncodedTally[]
  paces: EncodedTally[]
  payees: (true | null)[]
  balances: (string | null)[]
}

export interface Found {
  aliases: [agentId: string, idempotencyKey: string, paymentId: string][]
  payments: Payment[]
  approvals: Approval[]
  mandates: Mandate[]
  counters: [NeedOf<'counter'>, Tally][]
  paces: [NeedOf<'pace'>, Tally][]
  knownPayees: NeedOf<'payee'>[]
  balances: [NeedOf<'balance'>, bigint | undefined][]
}

function toTally(encoded: EncodedTally | undefined): Tally {
  return encoded ? { micros: BigInt(encoded[0]), count: encoded[1] } : { micros: 0n, count: 0 }
}

/** Reads all that is needed in one statement. */
export async function readNeeds(sql: Sql, { organizationId, now }: Locked, needs: Need[]): Promise<Found> {
  const ofKind = <Kind extends Need['kind']>(kind: Kind): NeedOf<Kind>[] =>
    needs.filter((need): need is NeedOf<Kind> => need.kind === kind)
  const [counters, paces, payees, balances] = [ofKind('counter'), ofKind('pace'), ofKind('payee'), ofKind('balance')]
  const lists = [
    ofKind('purchase'),
    ofKind('earlier'),
    ofKind('payment').map(({ id }) => id),
    ofKind('approval').map(({ id }) => id),
    ofKind('openApprovals').length > 0,
    counters,
    paces,
    payees,
    balances,
    ofKind('mandate').map(({ id }) => id),
    ofKind('liveMandates').map(({ agentId }) => agentId),
  ]
  const result = await sql<Result>(READ, [
    organizationId,
    now.toISOString(),
    ...lists.map((list) => JSON.stringify(list)),
  ])
  if (!result) throw new Error('The books gave no answer')
  return {
    aliases: result.aliases ?? [],
    payments: (result.payments ?? []).map((row) => payments.decode(row)),
    approvals: (result.approvals ?? []).map((row) => approvals.decode(row)),
    mandates: (result.mandates ?? []).map((row) => mandates.decode(row)),
    counters: counters.map((need, index) => [need, toTally(result.counters[index])]),
    paces: paces.map((need, index) => [need, toTally(result.paces[index])]),
    knownPayees: payees.filter((_, index) => result.payees[index]),
    balances: balances.map((need, index) => {
      const micros = result.balances[index]
      return [need, micros ? BigInt(micros) : undefined]
    }),
  }
}
