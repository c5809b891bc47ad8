import { monthOf } from '@/core/month'
import type { Queries } from '@/platform/database'
import type { Balance, BalanceReading, BlockId, Flow } from './events'
import { type Position, wasWatchedAt, type WatchedWallet } from './wallets'

export interface CursorMove {
  /** The wallet as it was loaded. The move is skipped if its stored cursor has changed since. */
  wallet: WatchedWallet
  to: Position
  /** The wallet's current balance. Set only if the move reaches the confirmed block. */
  balance?: Balance
  clockOffsetMs?: number
  /** The flows in the blocks that the cursor passes. */
  flows?: Flow[]
  /** The balance at the new cursor, stored as the watch's opening balance or as the latest of its month. */
  reading?: BalanceReading
}

const MAX_BIGINT = 2n ** 63n - 1n

/**
 * Moves each cursor by compare-and-set, stores its flows and balance, and returns the ids of the wallets that moved. It
 * skips rows that another indexer has locked, so two indexers never wait for each other or book a block twice.
 */
export async function moveCursors(
  db: Queries,
  moves: CursorMove[],
  now: Date,
  offsetNowMs: number,
): Promise<Set<string>> {
  if (moves.length === 0) return new Set()
  const rows = moves.map(({ wallet, to, balance, clockOffsetMs, flows = [], reading }) => ({
    id: wallet.id,
    was: wallet.position?.cursor.hash,
    number: to.cursor.number.toString(),
    hash: to.cursor.hash,
    logged: to.loggedMicros?.toString(),
    checked: to.checked?.number.toString(),
    checked_micros: to.checked?.micros.toString(),
    balance: balance && String(balance.micros < MAX_BIGINT ? balance.micros : MAX_BIGINT),
    assets: balance?.byAsset,
    offset_ms: clockOffsetMs,
    month: reading && monthOf(reading.block.time),
    read_at: reading?.block.time,
    read_micros: reading?.micros?.toString(),
    flows: flows.map(({ blockNumber, inMicros, inCount, outMicros, outAt }) => ({
      number: blockNumber.toString(),
      in_micros: inMicros.toString(),
      in_count: inCount,
      out_micros: outMicros.toString(),
      out_at: outAt,
      is_unwatched: outAt !== undefined && !wasWatchedAt(wallet, outAt, offsetNowMs),
    })),
  }))
  const moved = await db.$queryRaw<{ id: string }[]>`
    WITH free AS MATERIALIZED (
      SELECT m.*, w.organization_id, w.network, w.address, coalesce(w.folded_block, -1) AS folded
      FROM json_to_recordset(${JSON.stringify(rows)}::json) AS m(id text, was text, number bigint,
        hash text, logged numeric, checked bigint, checked_micros numeric, balance bigint, assets jsonb, offset_ms bigint,
        month text, read_at timestamptz, read_micros numeric, flows json)
      JOIN wallets w ON w.id = m.id AND w.cursor_hash IS NOT DISTINCT FROM m.was
      FOR NO KEY UPDATE OF w SKIP LOCKED
    ), marked AS (
      INSERT INTO block_marks (wallet_id, number, hash, created_at)
      SELECT id, number, hash, ${now} FROM free
      WHERE coalesce((SELECT created_at FROM block_marks WHERE wallet_id = free.id ORDER BY number DESC LIMIT 1), '-infinity')
        < ${now}::timestamptz - interval '1 hour'
      ON CONFLICT DO NOTHING
    ), balances AS (
      INSERT INTO wallet_balances (wallet_id, month, is_opening, organization_id, network, address, block_number, block_time, micros)
      SELECT id, month, was IS NULL, organization_id, network, address, number, read_at, read_micros FROM free WHERE month IS NOT NULL
      ON CONFLICT (wallet_id, month, is_opening)
        DO UPDATE SET block_number = excluded.block_number, block_time = excluded.block_time, micros = excluded.micros
    ), flowed AS (
      -- A block can be read twice. Nodes can omit logs but never invent them, so keep the larger sum.
      INSERT INTO wallet_flows AS old (wallet_id, block_number, in_micros, in_count, out_micros, out_at, is_unwatched)
      SELECT m.id, f.number, CASE WHEN f.number > m.folded THEN f.in_micros ELSE 0 END,
        CASE WHEN f.number > m.folded THEN f.in_count ELSE 0 END, f.out_micros, f.out_at, f.is_unwatched
      FROM free m, json_to_recordset(m.flows)
        AS f(number bigint, in_micros numeric, in_count int, out_micros numeric, out_at timestamptz, is_unwatched boolean)
      WHERE f.number > m.folded OR f.out_micros > 0
      ON CONFLICT (wallet_id, block_number) DO UPDATE SET in_micros = greatest(old.in_micros, excluded.in_micros),
        in_count = greatest(old.in_count, excluded.in_count), out_micros = greatest(old.out_micros, excluded.out_micros),
        out_at = coalesce(old.out_at, excluded.out_at), is_unwatched = old.is_unwatched OR excluded.is_unwatched
    )
    UPDATE wallets w SET cursor_block = m.number, cursor_hash = m.hash, logged_micros = m.logged,
      checked_block = m.checked, checked_micros = m.checked_micros,
      clock_offset_ms = coalesce(m.offset_ms, w.clock_offset_ms),
      balance_micros = coalesce(m.balance, w.balance_micros), asset_balances = coalesce(m.assets, w.asset_balances),
      balance_at = CASE WHEN m.balance IS NULL THEN w.balance_at ELSE ${now} END
    FROM free m WHERE w.id = m.id RETURNING w.id`
  return new Set(moved.map(({ id }) => id))
}

/** Locks a wallet's row until the transaction ends, and returns whether its cursor is still at this block. */
export async function lockCursor(db: Queries, walletId: string, cursor: BlockId): Promise<boolean> {
  const rows = await db.$queryRaw<unknown[]>`
    SELECT id FROM wallets WHERE id = ${walletId} AND cursor_hash = ${cursor.hash} FOR NO KEY UPDATE`
  return rows.length > 0
}

/** Stores a block mark (number and hash) for each block that changed the books, so that a reorg can be undone. */
export async function markBlocks(db: Queries, walletId: string, blocks: BlockId[], now: Date): Promise<void> {
  const hashes = new Map(blocks.map(({ number, hash }) => [number, hash]))
  const data = Array.from(hashes, ([number, hash]) => ({ walletId, number, hash, createdAt: now }))
  await db.blockMark.createMany({ data, skipDuplicates: true })
}

/**
 * Merges the rows of reconciled deposits, so that a flood of dust leaves about one row an hour. No merged row spans a
 * block mark, where a reorg can cut, or a stored balance, where a statement does.
 */
export async function compactDeposits(db: Queries, walletId: string, cursor: BlockId): Promise<void> {
  await db.$executeRaw`
    WITH wallet AS MATERIALIZED (
      SELECT checked_block AS through, coalesce(folded_block, -1) AS folded FROM wallets
      WHERE id = ${walletId} AND cursor_hash = ${cursor.hash} AND checked_block > coalesce(folded_block, -1)
      FOR NO KEY UPDATE SKIP LOCKED
    ), deposits AS MATERIALIZED (
      SELECT block_number, max(block_number) OVER (PARTITION BY least(
        (SELECT min(number) FROM block_marks WHERE wallet_id = ${walletId} AND number >= f.block_number),
        (SELECT min(block_number) FROM wallet_balances WHERE wallet_id = ${walletId} AND block_number >= f.block_number)
      )) AS into_block
      FROM wallet_flows f
      WHERE wallet_id = ${walletId} AND out_micros = 0 AND block_number <= (SELECT through FROM wallet)
        AND block_number > (SELECT coalesce(
          (SELECT max(number) FROM block_marks WHERE wallet_id = ${walletId} AND number <= folded), folded) FROM wallet)
    ), removed AS (
      DELETE FROM wallet_flows f USING deposits d
      WHERE f.wallet_id = ${walletId} AND f.block_number = d.block_number AND d.block_number < d.into_block AND f.out_micros = 0
      RETURNING d.into_block, f.in_micros, f.in_count
    ), summed AS (
      INSERT INTO wallet_flows AS old (wallet_id, block_number, in_micros, in_count, out_micros, is_unwatched)
      SELECT ${walletId}, into_block, sum(in_micros), sum(in_count), 0, false FROM removed GROUP BY into_block
      ON CONFLICT (wallet_id, block_number)
        DO UPDATE SET in_micros = old.in_micros + excluded.in_micros, in_count = old.in_count + excluded.in_count
    )
    UPDATE wallets SET folded_block = through FROM wallet WHERE id = ${walletId}`
}
