import { formatUsd } from '@/core/money'
import type { Queries } from '@/platform/database'
import type { Mismatch } from './reconciliation'
import type { Period } from './watches'

/** Of each cause. The blocks after these share one line, so that the list always adds up. */
const MOST_SINGLE_BLOCKS = 50

type Row = Pick<Mismatch, 'cause' | 'fromBlock' | 'toBlock'> & { micros: string; at: Date }

/** The blocks in which the books hold another amount than the chain's logs show leaving the wallet. */
export async function findMismatchedBlocks(db: Queries, organizationId: string, period: Period): Promise<Mismatch[]> {
  const { walletId, network, address } = period.watch
  const [after, through] = [period.opening.blockNumber, period.closing.blockNumber]
  const rows = await db.$queryRaw<Row[]>`
    WITH lines AS (
      SELECT block_number, part.micros, part.payee IS NOT DISTINCT FROM wallet_address AS is_to_self, false AS is_unwatched, settled_at AS at
      FROM payments, LATERAL (SELECT (terms ->> 'feeMicros')::bigint) fee(fee_micros), LATERAL (
        WITH shares AS (SELECT * FROM jsonb_to_recordset(facts -> 'splits') AS s("payTo" text, "amountMicros" numeric))
        SELECT pay_to, amount_micros - coalesce(fee_micros, 0) - (SELECT coalesce(sum("amountMicros"), 0) FROM shares)
        UNION ALL SELECT * FROM shares
        UNION ALL SELECT NULL, fee_micros WHERE fee_micros > 0) AS part(payee, micros)
      WHERE organization_id = ${organizationId} AND network = ${network} AND wallet_address = ${address}
        AND status = 'settled' AND block_number > ${after} AND block_number <= ${through}
      UNION ALL
      SELECT block_number, amount_micros, pay_to = wallet_address, false, spent_at
      FROM transfers WHERE organization_id = ${organizationId} AND network = ${network} AND wallet_address = ${address}
        AND block_number > ${after} AND block_number <= ${through}
      UNION ALL
      SELECT block_number, -out_micros, false, is_unwatched, out_at
      FROM wallet_flows WHERE wallet_id = ${walletId} AND out_micros > 0 AND block_number > ${after} AND block_number <= ${through}
    ), blocks AS (
      SELECT block_number, sum(micros) AS micros, max(at) AS at,
        CASE WHEN is_to_self THEN 'paid_to_self' WHEN sum(micros) > 0 THEN 'not_on_chain'
          WHEN bool_or(is_unwatched) THEN 'outside_watch' ELSE 'not_in_books' END AS cause
      FROM lines GROUP BY block_number, is_to_self HAVING sum(micros) <> 0
    )
    SELECT cause, sum(micros)::text AS micros, min(block_number)::text AS "fromBlock", max(block_number)::text AS "toBlock", max(at) AS at
    FROM (SELECT *, row_number() OVER (PARTITION BY cause ORDER BY block_number) AS place FROM blocks) placed
    GROUP BY cause, least(place, ${MOST_SINGLE_BLOCKS + 1}) ORDER BY min(block_number), cause`
  return rows.map(({ micros, at, ...row }) => ({ ...row, usd: formatUsd(BigInt(micros)), at: at.toISOString() }))
}

/** What the balances show and the logs do not. It lies after the last block at which they agreed. */
export function missingLogs({ watch, opening, closing }: Period, micros: bigint): Mismatch {
  const checked = watch.wallet?.checkedBlock ?? opening.blockNumber
  const after = checked > opening.blockNumber && checked < closing.blockNumber ? checked : opening.blockNumber
  const blocks = { fromBlock: String(after + 1n), toBlock: String(closing.blockNumber) }
  return { cause: 'missing_logs', usd: formatUsd(micros), ...blocks, at: closing.blockTime.toISOString() }
}
