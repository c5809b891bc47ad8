import type { Queries } from '@/platform/database'
import type { BlockId } from './news'
import type { Position, Watched } from './wallets'

export interface Move {
  /** As it was read. The move is made only if its cursor is still there. */
  wallet: Watched
  to: Position
  /** The wallet's balance now, where the move catches up with the chain. */
  balanceMicros?: bigint
  clockOffsetMs?: number
}

const MAX_BIGINT = 2n ** 63n - 1n

/**
 * Compares and sets each cursor, and gives the ids of the wallets that moved. It passes over a row that another
 * indexer is moving, so that two can neither wait for each other nor book the same blocks.
 */
export async function moveCursors(db: Queries, moves: Move[], now: Date): Promise<Set<string>> {
  if (moves.length === 0) return new Set()
  const rows = moves.map(({ wallet, to, balanceMicros, clockOffsetMs }) => ({
    id: wallet.id,
    was: wallet.position?.cursor.hash,
    number: to.cursor.number.toString(),
    hash: to.cursor.hash,
    logged: to.loggedMicros?.toString(),
    checked: to.checked?.number.toString(),
    checked_micros: to.checked?.micros.toString(),
    balance: balanceMicros === undefined ? undefined : String(balanceMicros < MAX_BIGINT ? balanceMicros : MAX_BIGINT),
    offset_ms: clockOffsetMs,
  }))
  const moved = await db.$queryRaw<{ id: string }[]>`
    WITH free AS MATERIALIZED (
      SELECT m.* FROM json_to_recordset(${JSON.stringify(rows)}::json) AS m(id text, was text, number bigint,
        hash text, logged numeric, checked bigint, checked_micros numeric, balance bigint, offset_ms bigint)
      JOIN wallets w ON w.id = m.id AND w.cursor_hash IS NOT DISTINCT FROM m.was
      FOR NO KEY UPDATE OF w SKIP LOCKED
    ), marked AS (
      INSERT INTO block_marks (wallet_id, number, hash, created_at)
      SELECT id, number, hash, ${now} FROM free
      WHERE coalesce((SELECT created_at FROM block_marks WHERE wallet_id = free.id ORDER BY number DESC LIMIT 1), '-infinity')
        < ${now}::timestamptz - interval '1 hour'
      ON CONFLICT DO NOTHING
    )
    UPDATE wallets w SET cursor_block = m.number, cursor_hash = m.hash, logged_micros = m.logged,
      checked_block = m.checked, checked_micros = m.checked_micros,
      clock_offset_ms = coalesce(m.offset_ms, w.clock_offset_ms),
      balance_micros = coalesce(m.balance, w.balance_micros),
      balance_at = CASE WHEN m.balance IS NULL THEN w.balance_at ELSE ${now} END
    FROM free m WHERE w.id = m.id RETURNING w.id`
  return new Set(moved.map(({ id }) => id))
}

/** Holds a wallet's row until the transaction ends, and tells whether its cursor is still at this block. */
export async function holdCursor(db: Queries, walletId: string, cursor: BlockId): Promise<boolean> {
  const rows = await db.$queryRaw<unknown[]>`
    SELECT id FROM wallets WHERE id = ${walletId} AND cursor_hash = ${cursor.hash} FOR NO KEY UPDATE`
  return rows.length > 0
}

/** Every block with an effect is marked, so that a reorg undoes exactly what it removed. */
export async function markBlocks(db: Queries, walletId: string, blocks: BlockId[], now: Date): Promise<void> {
  const hashes = new Map(blocks.map(({ number, hash }) => [number, hash]))
  const data = Array.from(hashes, ([number, hash]) => ({ walletId, number, hash, createdAt: now }))
  await db.blockMark.createMany({ data, skipDuplicates: true })
}
