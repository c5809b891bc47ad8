import { type Month, spanOf } from '@/core/month'
import { BASE, NETWORKS, usdcOf } from '@/core/networks'
import type { Services } from '@/ledger/services'
import { policySchema, toPolicyView } from '@/policy/policy'

const AGENTS = 1000
const SLICE = 20_000

export interface HistoryOptions {
  organizationId: string
  month: Month
  decisions: number
  /** Of every hundred decisions. */
  blocksPercent?: number
}

/** A number below `range` that depends on the decision's place and on `salt` alone. */
const pick = (salt: number, range: number): string => `((hashint8extended(n, ${salt}) & 2147483647) % ${range})::int`

const ADD_AGENTS = `WITH added AS (
    INSERT INTO agents (id, organization_id, name, policy_version, policy, wallet_address, created_at)
    SELECT 'agt_' || left(md5($1 || n), 27), $1, 'history-' || n, 1, $2::jsonb, '0x' || left(repeat(md5($1 || n), 2), 40), $3::timestamptz
    FROM generate_series(0, ${AGENTS - 1}) n ON CONFLICT DO NOTHING)
  UPDATE organizations SET created_at = least(created_at, $3::timestamptz) WHERE id = $1`

const CODES = [
  ...['daily_cap_exceeded', 'daily_cap_exceeded', 'velocity_tx_exceeded', 'daily_cap_exceeded member_cap_exceeded'],
  ...['amount_exceeds_per_transaction daily_cap_exceeded', 'rule_denied', 'rule_limit_exceeded', 'host_not_allowed'],
  ...['seller_not_verified', 'resource_host_mismatch', 'pay_to_not_verified', 'network_not_allowed', 'frozen'],
  ...['daily_cap_exceeded insufficient_funds', 'threshold', 'new_pay_to'],
]

// Each agent buys from 20 of 500 hosts, and is also stopped at 10 that it never pays. Ids sort by time, as real ones do.
const ADD_SLICE = `WITH drawn AS (
    SELECT n, to_char($2::timestamptz, 'YYMM') || lpad(n::text, 8, '0') || left(md5($1 || n), 15) AS tail,
      date_trunc('milliseconds', $2::timestamptz + ($3::timestamptz - $2::timestamptz) * (n / $4::float8)) AS at,
      ${pick(1, AGENTS)} AS agent, ${pick(2, 100)} < $5::int AS is_block,
      (ARRAY['${CODES.join("', '")}'])[1 + ${pick(3, CODES.length)}] AS codes,
      '/v1/item/' || ${pick(4, 50)} AS path, 1000::bigint * (1 + ${pick(5, 200)}) AS micros,
      CASE WHEN ${pick(6, 10)} > 0 THEN 1000000::bigint * (20 + ${pick(7, 80)}) END AS balance
    FROM generate_series($6::bigint, $7::bigint) n),
  placed AS (
    SELECT *, 'agt_' || left(md5($1 || agent), 27) AS agent_id, '0x' || left(repeat(md5($1 || agent), 2), 40) AS wallet,
      'api-' || (agent * 7 + CASE WHEN is_block THEN ${pick(8, 30)} ELSE ${pick(8, 20)} END) % 500 || '.example.com' AS host,
      is_block AND codes IN ('threshold', 'new_pay_to') AS is_hold, NOT is_block AND ${pick(9, 500)} = 0 AS is_repeated
    FROM drawn),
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
      place, method, money, amount_micros, host, resource, network, pay_to, created_at, decided_at, expires_at)
    SELECT 'apr_' || tail, $1, agent_id, 'dec_' || tail, tail, md5(tail), 'denied', ARRAY[codes], '{}',
      'apr_' || tail, 'x402.exact', 'real', micros, host, resource, $8, pay_to, at, at, at + interval '1 hour'
    FROM made WHERE is_hold),
  new_blocks AS (
    INSERT INTO blocks (id, organization_id, agent_id, decision_id, kind, codes, money, counterparty, resource_hash,
      amount_micros, network, wallet_address, balance_micros, allowance_micros, created_at)
    SELECT CASE WHEN is_hold THEN 'apr_' WHEN is_block THEN 'dec_' ELSE 'pay_' END || tail, $1, agent_id, 'dec_' || tail,
      (CASE WHEN is_hold THEN 'hold' WHEN is_block THEN 'denial' ELSE 'replay' END)::block_kind,
      CASE WHEN is_block THEN codes ELSE '' END, 'real', host, hashtextextended(resource, 0), micros, $8, wallet, balance, 50000000, at
    FROM made WHERE is_block OR is_repeated)
  INSERT INTO payments (id, organization_id, agent_id, decision_id, idempotency_key, fingerprint, method, money, amount_micros,
    judge_micros, increments_micros, seen_micros, status, delivery, host, resource, path, http_method, asset, network, pay_to,
    wallet_address, wallet_mode, nonce, valid_before, lease_at, in_doubt, paid_again, replays, http_status, transaction,
    block_number, settled_at, closed_at, settled_after_release, created_at)
  SELECT 'pay_' || tail, $1, agent_id, 'dec_' || tail, tail, md5(tail), 'x402.exact', 'real', micros,
    micros, 0, 0, 'settled', 'delivered', host, resource, path, 'GET', $9, $8, pay_to,
    wallet, 'client', '0x' || lpad(tail, 64, '0'), at + interval '5 minutes', at, false, false, is_repeated::int, 200, '0x' || repeat(md5(tail), 2),
    (extract(epoch FROM at) / 2)::bigint, at, at, false, at
  FROM made WHERE NOT is_block`

/**
 * Gives an organization a month of decisions in real money across 1,000 agents: varied blocks, and settled payments.
 * It writes no counters and no audit, so the books will not verify.
 */
export async function fillHistory({ pool }: Pick<Services, 'pool'>, options: HistoryOptions): Promise<void> {
  const { organizationId, month, decisions, blocksPercent = 20 } = options
  const { from, until } = spanOf(month)
  const policy = policySchema.parse({
    allowHosts: ['*.example.com'],
    allowNetworks: [BASE],
    maxUsdPerTx: '1',
    dailyCapUsd: '50',
  })
  await pool.query(ADD_AGENTS, [organizationId, JSON.stringify(toPolicyView(policy)), from])
  for (let first = 0; first < decisions; first += SLICE) {
    const slice = [first, Math.min(first + SLICE, decisions) - 1]
    const terms = [BASE, usdcOf(NETWORKS[BASE])]
    await pool.query(ADD_SLICE, [organizationId, from, until, decisions, blocksPercent, ...slice, ...terms])
  }
  // As autovacuum would have in the course of a month.
  for (const table of ['decisions', 'payments', 'approvals', 'blocks']) await pool.query(`VACUUM ANALYZE ${table}`)
}
