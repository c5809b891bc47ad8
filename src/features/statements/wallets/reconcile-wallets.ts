import { max, min, sumBy } from 'es-toolkit/bigint'
import { formatUsd, formatUsdIfSet, type MoneyKind } from '@/core/money'
import type { Month } from '@/core/month'
import type { WalletBalance } from '@/generated/prisma/client'
import type { Queries } from '@/platform/database'
import type { ChainBalance, Mismatch, Total, WalletReconciliation } from '../view'
import { isCheckedThrough, loadWatches, type Period, periodOf, toMicros, type Watch } from './watches'

/** Compares the books with the chain, for each wallet that the indexer has begun to read in this month. */
export async function reconcileWallets(
  snapshot: Queries,
  organizationId: string,
  month: Month,
  money: MoneyKind,
): Promise<WalletReconciliation[]> {
  const periods = (await loadWatches(snapshot, organizationId, money)).flatMap((watch) => periodOf(watch, month) ?? [])
  if (periods.length === 0) return []
  const books = await sumBooks(snapshot, organizationId, periods)
  const everyAgent = await snapshot.agent.findMany({
    where: { organizationId },
    select: { id: true, name: true, walletAddress: true },
    orderBy: { name: 'asc' },
  })

  const results: WalletReconciliation[] = []
  for (const period of periods) {
    const { walletId, network, address, wallet } = period.watch
    const booked = books.get(walletId) ?? []
    const payers = new Set(booked.map(({ agentId }) => agentId))
    const agents = everyAgent
      .filter(({ id, walletAddress }) => payers.has(id) || (wallet && walletAddress === address))
      .map(({ id, name }) => ({ id, name }))
    results.push({ network, address, agents, ...(await reconcile(snapshot, organizationId, period, booked)) })
  }
  return results
}

async function reconcile(
  db: Queries,
  organizationId: string,
  period: Period,
  booked: Booked[],
): Promise<Omit<WalletReconciliation, 'network' | 'address' | 'agents'>> {
  const { watch, begins, ends } = period
  const opening = await findBalance(db, watch, period.opening)
  const closing = await findBalance(db, watch, period.closing)
  const logged = await sumLogs(db, watch, period.opening.blockNumber, period.closing.blockNumber)
  const byBooks = opening && opening.micros + logged.inMicros - sum(booked, 'micros')

  // Comparing block by block costs far more than these sums, so it is done only to say where they differ.
  const agrees =
    sum(booked, 'micros') === logged.outMicros &&
    sum(booked, 'checksum') === logged.outChecksum &&
    !booked.some(({ isToSelf }) => isToSelf)
  const mismatches = agrees ? [] : await findMismatchedBlocks(db, organizationId, period)
  const unlogged = opening && closing && closing.micros - (opening.micros + logged.inMicros - logged.outMicros)
  if (unlogged) mismatches.push(missingLogs(period, unlogged))

  return {
    status: mismatches.length > 0 ? 'differs' : opening && closing ? 'reconciled' : 'unknown',
    begins,
    ends,
    opening: viewBalance(period.opening, opening),
    moneyIn: { usd: formatUsd(logged.inMicros), count: logged.inCount },
    settled: totalOf(booked, 'settled'),
    outOfPolicy: totalOf(booked, 'out_of_policy'),
    expected: totalOf(booked, 'expected'),
    closingByBooksUsd: formatUsdIfSet(byBooks) ?? null,
    closing: viewBalance(period.closing, closing),
    differenceUsd: closing && byBooks !== undefined ? formatUsd(closing.micros - byBooks) : null,
    mismatches,
  }
}

function sum(booked: Booked[], field: 'micros' | 'checksum'): bigint {
  return sumBy(booked, (row) => row[field])
}

function totalOf(booked: Booked[], kind: Booked['kind']): Total {
  const rows = booked.filter((row) => row.kind === kind)
  return { usd: formatUsd(sum(rows, 'micros')), count: rows.reduce((total, { count }) => total + count, 0) }
}

function viewBalance({ blockNumber, blockTime }: WalletBalance, known: KnownBalance | undefined): ChainBalance | null {
  if (!known) return null
  return {
    usd: formatUsd(known.micros),
    block: blockNumber.toString(),
    at: blockTime.toISOString(),
    source: known.source,
  }
}

interface Booked {
  kind: 'settled' | 'out_of_policy' | 'expected'
  agentId: string | null
  /** The wallet paid some of this amount to itself, which moved no money. */
  isToSelf: boolean
  micros: bigint
  count: number
  /** The sum of each amount times its block number. */
  checksum: bigint
}

type BookedRow = Omit<Booked, 'micros' | 'checksum'> & { walletId: string; micros: string; checksum: string }

/** Sums the ledger's payments and transfers in each period's blocks, by wallet id, with one query for each network. */
async function sumBooks(db: Queries, organizationId: string, periods: Period[]): Promise<Map<string, Booked[]>> {
  const sums = new Map(periods.map(({ watch }) => [watch.walletId, [] as Booked[]]))
  for (const network of new Set(periods.map(({ watch }) => watch.network))) {
    const here = periods.filter(({ watch }) => watch.network === network)
    const afters = here.map(({ opening }) => opening.blockNumber)
    const throughs = here.map(({ closing }) => closing.blockNumber)
    const after = min(afters)
    const through = max(throughs)
    const rows = await db.$queryRaw<BookedRow[]>`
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

interface Logged {
  inMicros: bigint
  inCount: number
  outMicros: bigint
  /** The sum of each outgoing amount times its block number, which reveals an amount booked in the wrong block. */
  outChecksum: bigint
}

interface KnownBalance {
  micros: bigint
  source: ChainBalance['source']
}

/** Sums the wallet's transfer logs in the blocks after `after`, up to and including `through`. */
async function sumLogs(db: Queries, { walletId }: Watch, after: bigint, through: bigint): Promise<Logged> {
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

/**
 * The balance at a block: as the indexer read it, or else worked back from a later balance through verified logs. Never
 * derived from the books, which it is there to check.
 */
async function findBalance(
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

/** How many blocks are listed singly for each cause. The rest share one line, so that the list always adds up. */
const MOST_SINGLE_BLOCKS = 50

type MismatchRow = Pick<Mismatch, 'cause' | 'fromBlock' | 'toBlock'> & { micros: string; at: Date }

/** The blocks in which the books hold another amount than the chain's logs show leaving the wallet. */
async function findMismatchedBlocks(db: Queries, organizationId: string, period: Period): Promise<Mismatch[]> {
  const { walletId, network, address } = period.watch
  const [after, through] = [period.opening.blockNumber, period.closing.blockNumber]
  const rows = await db.$queryRaw<MismatchRow[]>`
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
    FROM (SELECT *, row_number() OVER (PARTITION BY cause ORDER BY block_number) AS ordinal FROM blocks) numbered
    GROUP BY cause, least(ordinal, ${MOST_SINGLE_BLOCKS + 1}) ORDER BY min(block_number), cause`
  return rows.map(({ micros, at, ...row }) => ({ ...row, usd: formatUsd(BigInt(micros)), at: at.toISOString() }))
}

/** A change in the balance that no log explains. It lies after the last block at which logs and balance agreed. */
function missingLogs({ watch, opening, closing }: Period, micros: bigint): Mismatch {
  const checked = watch.wallet?.checkedBlock ?? opening.blockNumber
  const after = checked > opening.blockNumber && checked < closing.blockNumber ? checked : opening.blockNumber
  const blocks = { fromBlock: String(after + 1n), toBlock: String(closing.blockNumber) }
  return { cause: 'missing_logs', usd: formatUsd(micros), ...blocks, at: closing.blockTime.toISOString() }
}
