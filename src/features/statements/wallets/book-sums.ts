import { max, min } from 'es-toolkit/bigint'
import type { Queries } from '@/platform/database'
import type { Period } from './watches'

export interface Booked {
  kind: 'settled' | 'out_of_policy' | 'expected'
  agentId: string | null
  /** The wallet paid itself some of it, and that moved no money. */
  isToSelf: boolean
  micros: bigint
  count: number
  /** Each amount times its block. */
  checksum: bigint
}

type Row = Omit<Booked, 'micros' | 'checksum'> & { walletId: string; micros: string; checksum: string }

/** What the books hold in each period's blocks, by the wallet's id. One pass over a network serves all its wallets. */
export async function sumBooks(db: Queries, organizationId: string, periods: Period[]): Promise<Map<string, Booked[]>> {
  const sums = new Map(periods.map(({ watch }) => [watch.walletId, [] as Booked[]]))
  for (const network of new Set(periods.map(({ watch }) => watch.network))) {
    const here = periods.filter(({ watch }) => watch.network === network)
    const afters = here.map(({ opening }) => opening.blockNumber)
    const throughs = here.map(({ closing }) => closing.blockNumber)
    const after = min(afters)
    const through = max(throughs)
    const rows = await db.$queryRaw<Row[]>`
      SELECT p.id AS "walletId", kind, agent_id AS "agentId", is_to_self AS "isToSelf",
        sum(amount_micros)::text AS micros, count(*)::int AS count, sum(amount_micros::numeric * block_number)::text AS checksum
      FROM (
        SELECT 'settled' AS kind, agent_id, wallet_address, amount_micros, block_number, pay_to = wallet_address
          OR (facts ? 'splits' AND facts -> 'splits' @> jsonb_build_array(jsonb_build_object('payTo', wallet_address))) AS is_to_self
        FROM payments
        WHERE organization_id = ${organizationId} AND network = ${network} AND status = 'settled'
          AND block_number > ${after} AND block_number <= ${through}
        UNION ALL
        SELECT CASE WHEN expected_at IS NULL THEN 'out_of_policy' ELSE 'expected' END,
          agent_id, wallet_address, amount_micros, block_number, pay_to = wallet_address FROM transfers
        WHERE organization_id = ${organizationId} AND network = ${network} AND block_number > ${after} AND block_number <= ${through}
        OFFSET 0 -- Keeps the planner from reading these blocks once for each wallet.
      ) line
      JOIN unnest(${here.map(({ watch }) => watch.walletId)}::text[], ${here.map(({ watch }) => watch.address)}::text[],
          ${afters}::bigint[], ${throughs}::bigint[]) AS p(id, address, after, through)
        ON p.address = wallet_address AND block_number > p.after AND block_number <= p.through
      GROUP BY 1, 2, 3, 4`
    for (const { walletId, micros, checksum, ...row } of rows)
      sums.get(walletId)?.push({ ...row, micros: BigInt(micros), checksum: BigInt(checksum) })
  }
  return sums
}
