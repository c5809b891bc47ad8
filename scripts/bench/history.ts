import { createHash } from 'node:crypto'
import PQueue from 'p-queue'
import type pg from 'pg'
import { BASE, NETWORKS, usdcOf } from '@/chains/networks'
import { type Month, spanOf } from '@/core/month'
import { addMs, DAY_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import { ADD_AUDIT, ADD_COUNTERS } from './history-books'
import { addSpenders, AGENTS, idOf, PEOPLE, TEAMS } from './history-spenders'

const SLICE = 20_000
const DAYS = 30
const TABLES = ['payments', 'audit_events', 'decisions', 'prevented_payments', 'approvals', 'counters']

export interface HistoryOptions {
  organizationId: string
  /** By default, the 30 days up to now. */
  month?: Month
  decisions: number
  /** How many of every hundred decisions are denials. */
  denialsPercent?: number
  /** How many of the latest decisions have open payments. By default 4,000 up to now, and none in a past month. */
  openDecisions?: number
  /** By default only up to now, since no report on a month reads it. */
  withAudit?: boolean
}

/** A number below `range` that depends only on the decision's index and on `salt`. */
const pick = (salt: number, range: number): string => `((hashint8extended(n, ${salt}) & 2147483647) % ${range})::int`

const CODES = [
  ...['daily_cap_exceeded', 'daily_cap_exceeded', 'velocity_tx_exceeded', 'daily_cap_exceeded member_cap_exceeded'],
  ...['amount_exceeds_per_transaction daily_cap_exceeded', 'rule_denied', 'rule_limit_exceeded', 'host_not_allowed'],
  ...['seller_not_verified', 'resource_host_mismatch', 'pay_to_not_verified', 'network_not_allowed', 'frozen'],
  ...['daily_cap_exceeded insufficient_funds', 'threshold', 'new_pay_to'],
]

// Each agent buys from 20 of 500 hosts, and is also stopped at 10 that it never pays. Ids sort by time, as real ones do.
const ADD_SLICE = `WITH drawn AS (
    SELECT n, $10 || lpad(n::text, 8, '0') AS tail, md5($10 || n) AS hash,
      date_trunc('milliseconds', $2::timestamptz + ($3::timestamptz - $2::timestamptz) * (n / $4::float8)) AS at,
      ${pick(1, AGENTS)} AS agent, ${pick(2, 100)} < $5::int AS is_block,
      (ARRAY['${CODES.join("', '")}'])[1 + ${pick(3, CODES.length)}] AS codes,
      '/v1/item/' || ${pick(4, 50)} AS path, 1000::bigint * (1 + ${pick(5, 200)}) AS micros,
      CASE WHEN ${pick(6, 10)} > 0 THEN 1000000::bigint * (20 + ${pick(7, 80)}) END AS balance
    FROM generate_series($6::bigint, $7::bigint) n OFFSET 0),
  placed AS (
    SELECT *, ${idOf('agt', 'agent')} AS agent_id, '0x' || left(repeat(md5($1 || agent), 2), 40) AS wallet,
      'api-' || (agent * 7 + CASE WHEN is_block THEN ${pick(8, 30)} ELSE ${pick(8, 20)} END) % 500 || '.example.com' AS host,
      is_block AND codes IN ('threshold', 'new_pay_to') AS is_hold, NOT is_block AND ${pick(9, 500)} = 0 AS is_repeated,
      n >= $11::bigint AS is_open, ${pick(10, 100)} = 0 AS is_lapsed, ${pick(11, 200)} = 0 AS is_undelivered
    FROM drawn OFFSET 0),
  made AS (SELECT *, 'https://' || host || path AS resource, '0x' || left(repeat(md5(host), 2), 40) AS pay_to FROM placed),
  new_decisions AS (
    INSERT INTO decisions (id, organization_id, agent_id, source_address, outcome, reasons, money, policy_version,
      organization_rules_version, spend, detail, balance_micros, payment_id, approval_id, created_at)
    SELECT 'dec_' || tail, $1, agent_id, '127.0.0.1',
      (CASE WHEN is_hold THEN 'hold' WHEN is_block THEN 'deny' ELSE 'allow' END)::outcome,
      CASE WHEN is_block THEN string_to_array(codes, ' ') ELSE '{}' END, 'real', 1, 0,
      json_build_object('agentId', agent_id, 'method', 'x402.exact', 'reserveMicros', micros::text, 'judgeMicros', micros::text,
        'isNewPayment', true, 'defects', '[]'::json, 'host', host, 'path', path, 'httpMethod', 'GET', 'payees', ARRAY[pay_to],
        'money', 'real', 'network', $8::text, 'asset', $9::text, 'resources', ARRAY[json_build_object('host', host, 'path', path)]),
      CASE WHEN n % 3 = 0
        THEN json_build_object('resource', resource, 'context', json_build_object('project', 'project-' || agent % 40, 'task', 'task-' || n / 500))
        ELSE json_build_object('resource', resource) END,
      balance, CASE WHEN NOT is_block THEN 'pay_' || tail END, CASE WHEN is_hold THEN 'apr_' || tail END, at
    FROM made),
  new_approvals AS (
    INSERT INTO approvals (id, organization_id, agent_id, decision_id, idempotency_key, fingerprint, status, holds, rule_ids,
      group_key, method, money, amount_micros, host, resource, network, pay_to, created_at, decided_at, expires_at)
    SELECT 'apr_' || tail, $1, agent_id, 'dec_' || tail, hash, hash, 'denied', ARRAY[codes], '{}',
      'apr_' || tail, 'x402.exact', 'real', micros, host, resource, $8, pay_to, at, at, at + interval '1 hour'
    FROM made WHERE is_hold),
  new_blocks AS (
    INSERT INTO prevented_payments (id, organization_id, agent_id, decision_id, kind, codes, money, counterparty, resource_hash,
      amount_micros, network, wallet_address, balance_micros, allowance_micros, created_at)
    SELECT CASE WHEN is_hold THEN 'apr_' WHEN is_block THEN 'dec_' ELSE 'pay_' END || tail, $1, agent_id, 'dec_' || tail,
      (CASE WHEN is_hold THEN 'hold' WHEN is_block THEN 'denial' ELSE 'replay' END)::prevented_kind,
      CASE WHEN is_block THEN codes ELSE '' END, 'real', host, hashtextextended(resource, 0), micros, $8, wallet, balance, 50000000, at
    FROM made WHERE is_block OR is_repeated)
  INSERT INTO payments (id, organization_id, agent_id, team_id, member_id, decision_id, idempotency_key, fingerprint, method, money,
    amount_micros, status, delivery, host, resource, facts, terms, flags, client, network, pay_to, wallet_address, reference,
    valid_before, lease_at, in_doubt, transaction, block_number, settled_at, closed_at, created_at)
  SELECT 'pay_' || tail, $1, agent_id, ${idOf('tem', `agent % ${TEAMS}`)}, ${idOf('mem', `agent % ${PEOPLE}`)}, 'dec_' || tail,
    hash, hash, 'x402.exact', 'real', micros,
    (CASE WHEN is_open THEN 'submitted' WHEN is_lapsed THEN 'expired' ELSE 'settled' END)::payment_status,
    (CASE WHEN is_lapsed THEN 'unknown' WHEN is_undelivered THEN 'not_delivered' ELSE 'delivered' END)::delivery,
    host, resource, jsonb_build_object('path', path, 'httpMethod', 'GET', 'asset', $9::text, 'judgeMicros', micros::text), '{}', '{}',
    jsonb_build_object('httpStatus', CASE WHEN is_undelivered THEN 500 ELSE 200 END, 'replays', is_repeated::int),
    $8, pay_to, wallet, '0x' || hash || hash, CASE WHEN is_open THEN $3::timestamptz ELSE at END + interval '5 minutes', at,
    is_undelivered, CASE WHEN NOT (is_open OR is_lapsed) THEN '0x' || hash || hash END,
    CASE WHEN NOT is_open THEN (extract(epoch FROM at) / 2)::bigint END, CASE WHEN NOT (is_open OR is_lapsed) THEN at END,
    CASE WHEN NOT is_open THEN at END, at
  FROM made WHERE NOT is_block`

const SECONDARY_INDEXES = `SELECT indexrelid::regclass::text AS name, pg_get_indexdef(indexrelid) AS definition
  FROM pg_index WHERE indrelid = ANY($1::regclass[]) AND NOT indisprimary`

const IN_BULK = `SET statement_timeout = 0; SET synchronous_commit = off; SET jit = off;
  SET work_mem = '256MB'; SET maintenance_work_mem = '256MB'; SET max_parallel_maintenance_workers = 0`

type Step = (client: pg.PoolClient) => Promise<unknown>

const statement =
  (sql: string, values?: unknown[]): Step =>
  (client) =>
    client.query(sql, values)

/** Two at a time, each on a connection that is then thrown away with its settings. */
async function run(pool: pg.Pool, steps: Step[]): Promise<void> {
  const tasks = steps.map((step) => async (): Promise<void> => {
    const client = await pool.connect()
    try {
      await client.query(IN_BULK)
      await step(client)
    } finally {
      client.release(true)
    }
  })
  await new PQueue({ concurrency: 2 }).addAll(tasks)
}

/**
 * Gives an organization a month of decisions in real money across 1,000 agents: varied blocks, and payments with their
 * counters. Its audit has no true hashes, so the books will not verify. Nothing else may pay meanwhile: indexes are
 * dropped and built again, which is several times quicker than keeping them.
 */
export async function fillHistory({ pool }: Pick<Services, 'pool'>, options: HistoryOptions): Promise<void> {
  const { organizationId, month, decisions, denialsPercent = 20, withAudit = !month } = options
  const { openDecisions = month ? 0 : 4000 } = options
  const now = new Date()
  const { from, until } = month ? spanOf(month) : { from: addMs(now, -DAYS * DAY_MS), until: now }
  // Sorts by time, and before any id that is made later.
  const mark =
    from.getTime().toString(36).padStart(9, '0') + createHash('md5').update(organizationId).digest('hex').slice(0, 10)
  const terms = [BASE, usdcOf(NETWORKS[BASE]), mark, decisions - openDecisions]
  const slices = Array.from({ length: Math.ceil(decisions / SLICE) }, (_, index) => {
    const range = [index * SLICE, Math.min((index + 1) * SLICE, decisions) - 1]
    return statement(ADD_SLICE, [organizationId, from, until, decisions, denialsPercent, ...range, ...terms])
  })
  const books = (withAudit ? [ADD_AUDIT, ADD_COUNTERS] : [ADD_COUNTERS]).map((sql) =>
    statement(sql, [organizationId, mark]),
  )
  const { rows: indexes } = await pool.query<{ name: string; definition: string }>(SECONDARY_INDEXES, [TABLES])

  await run(pool, [(client) => addSpenders(client, organizationId, from)])
  await run(pool, [statement(`DROP INDEX ${indexes.map(({ name }) => name).join(', ')}`)])
  await run(pool, slices)
  await run(pool, books)
  await run(
    pool,
    indexes.map(({ definition }) => statement(definition)),
  )
  // As autovacuum and the checkpointer would have in the course of a month.
  await run(
    pool,
    [...TABLES, 'agents, rules, teams, members, users'].map((table) => statement(`VACUUM ANALYZE ${table}`)),
  )
  await run(pool, [statement('CHECKPOINT')])
}
