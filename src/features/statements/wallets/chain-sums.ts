import type { WalletBalance } from '@/generated/prisma/client'
import type { Queries } from '@/platform/database'
import type { ChainBalance } from './reconciliation'
import { isCheckedThrough, toMicros, type Watch } from './watches'

export interface Logged {
  inMicros: bigint
  inCount: number
  outMicros: bigint
  /** Each amount that left, times its block. It differs from the books' when an amount is in another block. */
  outChecksum: bigint
}

export interface KnownBalance {
  micros: bigint
  source: ChainBalance['source']
}

/** What the chain's logs moved after one block, through another. */
export async function sumLogs(db: Queries, { walletId }: Watch, after: bigint, through: bigint): Promise<Logged> {
  const [row] = await db.$queryRaw<Record<keyof Logged, string | null>[]>`
    SELECT sum(in_micros)::text AS "inMicros", sum(in_count)::text AS "inCount", sum(out_micros)::text AS "outMicros",
      sum(out_micros * block_number)::text AS "outChecksum"
    FROM wallet_flows WHERE wallet_id = ${walletId} AND block_number > ${after} AND block_number <= ${through}`
  return {
    inMicros: BigInt(row?.inMicros ?? 0),
    inCount: Number(row?.inCount ?? 0),
    outMicros: BigInt(row?.outMicros ?? 0),
    outChecksum: BigInt(row?.outChecksum ?? 0),
  }
}

/** As it was read, or else worked back from the next one that was, by logs that are not in doubt. Never by the books. */
export async function findBalance(
  db: Queries,
  watch: Watch,
  { blockNumber, micros }: WalletBalance,
): Promise<KnownBalance | undefined> {
  if (micros) return { micros: toMicros(micros), source: 'read' }
  const later = findNextChecked(watch, blockNumber)
  if (!later) return undefined
  const { inMicros, outMicros } = await sumLogs(db, watch, blockNumber, later.blockNumber)
  const workedBack = toMicros(later.micros) - inMicros + outMicros
  return workedBack < 0n ? undefined : { micros: workedBack, source: 'worked_back' }
}

function findNextChecked(watch: Watch, from: bigint): Pick<WalletBalance, 'blockNumber' | 'micros'> | undefined {
  const next = watch.balances.find(({ blockNumber, micros }) => micros && blockNumber >= from)
  if (next && isCheckedThrough(watch, next.blockNumber)) return next
  const { checkedBlock = null, checkedMicros = null } = watch.wallet ?? {}
  return checkedBlock !== null && checkedBlock >= from
    ? { blockNumber: checkedBlock, micros: checkedMicros }
    : undefined
}
