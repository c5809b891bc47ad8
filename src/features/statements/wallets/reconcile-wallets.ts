import { sumBy } from 'es-toolkit/bigint'
import { formatUsd, formatUsdIfSet, type MoneyKind } from '@/core/money'
import type { Month } from '@/core/month'
import type { WalletBalance } from '@/generated/prisma/client'
import type { Queries } from '@/platform/database'
import { type Booked, sumBooks } from './book-sums'
import { findBalance, type KnownBalance, sumLogs } from './chain-sums'
import { findMismatchedBlocks, missingLogs } from './mismatches'
import type { ChainBalance, Total, WalletReconciliation } from './reconciliation'
import { loadWatches, type Period, periodOf } from './watches'

/** Holds the books against the chain, for each wallet whose blocks of the month the indexer has begun to read. */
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
