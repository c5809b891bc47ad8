import type { MoneyKind } from '@/core/networks'
import { addMs, MINUTE_MS } from '@/core/time'
import type { BlockKind } from '@/generated/prisma/client'
import type { Queries } from '@/platform/database'
import { classify } from './classify'
import { ALLOWANCE_DAYS, DELAY_HOURS, RUN_GAP_MINUTES } from './method'

/** One kind of an organization's money, within one month. */
export interface Period {
  organizationId: string
  money: MoneyKind
  from: Date
  until: Date
}

// `$3` is a run's gap before the period, since a block there can silence the first one in it.
const RECORDED = `blocks b WHERE b.organization_id = $1 AND b.money = $2::money_kind
  AND b.created_at >= $3::timestamptz AND b.created_at < $4::timestamptz`

const IS_BLOCK = `CASE b.kind
  WHEN 'hold' THEN b.id IN (SELECT id FROM approvals WHERE organization_id = $1 AND status = 'denied'
    AND created_at >= $3::timestamptz AND created_at < $4::timestamptz)
  WHEN 'replay' THEN (SELECT status = 'settled' FROM payments WHERE id = b.id)
  ELSE true END`

// Word for word as `payments_made_idx` has it.
const WAS_PAID_LATER = `EXISTS (SELECT FROM payments p
  WHERE pair_key(p.agent_id, coalesce(p.charge, p.host, p.pay_to, p.resource)) = pair_key(b.agent_id, b.counterparty)
    AND (p.status IN ('pending_settlement', 'settled') OR (p.status = 'authorized' AND p.method = 'stripe.card'))
    AND p.money = b.money AND p.created_at > b.created_at AND p.created_at <= b.created_at + interval '${DELAY_HOURS} hours')`

// Runs and wallets are sorted by hash, which is several times quicker than by their texts.
const RUN = `CASE
  WHEN b.kind = 'replay' THEN hashtextextended(b.id, 0)
  WHEN c."sellerRun" IS NOT NULL THEN hashtextextended(c."sellerRun", pair_key(b.agent_id, b.counterparty))
  ELSE hashtextextended(b.agent_id, hashtextextended(b.codes,
    hashtextextended(coalesce(b.network, ''), hashint8extended(b.amount_micros, b.resource_hash)))) END`

// Null for cards and refunds, which have no network.
const WALLET = `hashtextextended(coalesce(b.wallet_address, b.agent_id), hashtextextended(b.network, 0))`

// Each step reads the one before it. `OFFSET 0` keeps Postgres from working out a step's columns again at each use.
const VALUED = `judged AS (
    SELECT b.id COLLATE "C" AS id, b.created_at, c.category, c."isContained" AS is_contained, b.amount_micros,
      b.balance_micros, b.allowance_micros, ${RUN} AS run, ${WALLET} AS wallet,
      CASE WHEN c."leftOut" = 'never_counted' THEN c."leftOut"
        WHEN b.balance_micros < b.amount_micros THEN 'insufficient_funds'
        WHEN c."leftOut" IS NOT NULL THEN c."leftOut"
        WHEN c."isContained" AND ${WAS_PAID_LATER} THEN 'paid_later' END AS dropped,
      CASE WHEN b.amount_micros = 0 THEN 'no_price'
        WHEN c."needsBalance" AND b.network IS NOT NULL AND b.balance_micros IS NULL THEN 'balance_unknown' END AS unpriced
    FROM jsonb_to_recordset($6::jsonb) AS c(kind block_kind, codes text, category text, "isContained" boolean,
      "leftOut" text, "sellerRun" text, "needsBalance" boolean),
      ${RECORDED} AND c.kind = b.kind AND c.codes = b.codes AND ${IS_BLOCK}
    OFFSET 0),
  in_runs AS (
    SELECT id, created_at, category, is_contained, amount_micros, balance_micros, allowance_micros, wallet,
      coalesce(dropped, CASE WHEN created_at - lag(created_at) OVER same_run < interval '${RUN_GAP_MINUTES} minutes'
        THEN 'repeat' END, unpriced) AS left_out
    FROM judged WINDOW same_run AS (PARTITION BY CASE WHEN dropped IS NULL THEN run END ORDER BY created_at, id)
    OFFSET 0),
  in_wallets AS (
    SELECT id, created_at, category, amount_micros, wallet, left_out,
      coalesce(max(balance_micros) OVER same_wallet, ${ALLOWANCE_DAYS} * max(allowance_micros) OVER same_wallet) AS ceiling,
      CASE WHEN is_contained THEN sum(amount_micros) FILTER (WHERE left_out IS NULL AND is_contained) OVER so_far
        ELSE sum(amount_micros) FILTER (WHERE left_out IS NULL AND NOT is_contained) OVER so_far END AS asked_so_far
    FROM in_runs WHERE created_at >= $5::timestamptz
    WINDOW same_wallet AS (PARTITION BY wallet), so_far AS (same_wallet ORDER BY created_at, id ROWS UNBOUNDED PRECEDING)),
  capped AS (
    SELECT id, created_at, category, left_out,
      CASE WHEN left_out IS NOT NULL THEN 0 WHEN wallet IS NULL OR asked_so_far <= ceiling THEN amount_micros
        ELSE greatest(ceiling + amount_micros - asked_so_far, 0)::bigint END AS micros
    FROM in_wallets OFFSET 0),
  valued AS (
    SELECT id, created_at, category, micros,
      coalesce(left_out, CASE WHEN micros = 0 THEN 'balance_used_up' END) AS left_out
    FROM capped)`

/**
 * Runs `select` on the period's blocks, which it reads as `valued (id, created_at, category, micros, left_out)`.
 * Its own parameters begin at `$7`.
 */
export async function queryValued<Row>(
  snapshot: Queries,
  { organizationId, money, from, until }: Period,
  select: string,
  ...values: unknown[]
): Promise<Row[]> {
  // Statistics can lag far behind a flood of denials, so the plan is not left to them. Compiling it takes longer than running it.
  await snapshot.$queryRaw`SELECT set_config('jit', 'off', true), set_config('work_mem', '64MB', true),
    set_config('enable_nestloop', 'off', true), set_config('enable_mergejoin', 'off', true)`
  const recorded = [organizationId, money, addMs(from, -RUN_GAP_MINUTES * MINUTE_MS), until]
  // However many the blocks, their sets of codes are few.
  const sets = await snapshot.$queryRawUnsafe<{ kind: BlockKind; codes: string }[]>(
    `SELECT kind::text, codes FROM (SELECT kind, codes FROM ${RECORDED} GROUP BY kind, codes) sets`,
    ...recorded,
  )
  if (sets.length === 0) return []
  const classes = JSON.stringify(sets.map((set) => ({ ...set, ...classify(set.kind, set.codes.split(' ')) })))
  return snapshot.$queryRawUnsafe<Row[]>(`WITH ${VALUED} ${select}`, ...recorded, from, classes, ...values)
}
