import { setMaxListeners } from 'node:events'
import { clamp } from 'es-toolkit'
import { LRUCache } from 'lru-cache'
import { type Hex, type Network, type NetworkId, NETWORKS } from '@/chains/networks'
import { addMs, DAY_MS, HOUR_MS, SECOND_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import { findEarliestExpiries } from '@/rails/chain/expired-payments'
import { hasCursor, hasUrgentWork, loadWallets, type WalletWithCursor } from '@/rails/chain/wallets'
import { advance, type Group } from './jobs/advance'
import { JobBackoff, type Pass, type Progress } from './jobs/pass'
import { Rescanner } from './jobs/rescan'
import { startWallets } from './jobs/start-wallets'
import { Sources } from './locate/sources'
import { backoffMs, pause } from './rpc/pause'
import { BlockBodyCache } from './scan/bodies'

/** Indexes every network that has a wallet, until the signal aborts. */
export async function runIndexer(services: Services, signal: AbortSignal): Promise<void> {
  // Every RPC request in flight adds a listener to the signal.
  setMaxListeners(100, signal)
  await Promise.all(Object.values(NETWORKS).map((network) => follow(services, network, signal)))
}

async function follow(services: Services, network: Network, signal: AbortSignal): Promise<void> {
  const follower = new Follower(services, network, signal)
  let failures = 0
  while (!signal.aborted) {
    try {
      await follower.wait(await follower.pass())
      failures = 0
    } catch (err) {
      if (signal.aborted) return
      services.log.error({ err, network: network.id }, 'A pass of the indexer failed')
      await pause(backoffMs(++failures, 10 * SECOND_MS), signal)
    }
  }
}

/** Groups nearest the head are scanned first, so that wallets far behind do not delay the others. */
const GROUPS_PER_PASS = 4
const NO_WALLET_POLL_MS = SECOND_MS / 2

/** Indexes one network. Its state in memory is only a cache: the books stay right if the process restarts. */
export class Follower {
  private readonly sources: Sources
  private readonly status: StatusReporter
  private readonly backoff = new JobBackoff()
  private readonly rescanner = new Rescanner()
  private readonly bodies = new BlockBodyCache()
  private readonly blockTimes = new LRUCache<Hex, Date>({ max: 100 })
  private readonly missingLogSince = new Map<string, Date>()
  private readonly busyPollMs: number
  private readonly idlePollMs: number

  constructor(
    private readonly services: Services,
    private readonly network: Network,
    private readonly signal: AbortSignal,
  ) {
    this.sources = new Sources(services, network, signal)
    this.status = new StatusReporter(services, network.id)
    const { confirmationSeconds, idlePollSeconds } = services.settings
    this.busyPollMs = clamp((confirmationSeconds * SECOND_MS) / 5, SECOND_MS / 4, 10 * SECOND_MS)
    this.idlePollMs = Math.max(idlePollSeconds * SECOND_MS, this.busyPollMs)
  }

  /** Does a bounded amount of each job, and returns the milliseconds to wait before the next pass. */
  async pass(): Promise<number> {
    const { services, network, sources, bodies, blockTimes, signal, backoff, missingLogSince } = this
    const startedAt = performance.now()
    const wallets = await loadWallets(services.db, network.id)
    if (wallets.length === 0) return NO_WALLET_POLL_MS
    const expiries = await findEarliestExpiries(services.db, network.id)
    const pollMs = expiries.size > 0 ? this.busyPollMs : this.idlePollMs
    const pass: Pass = { services, network, sources, bodies, blockTimes, signal, pollMs, expiries, missingLogSince }
    const started = wallets.filter(hasCursor)
    const unstarted = wallets.filter((wallet) => !hasCursor(wallet))
    const groups = groupByCursor(started)
    backoff.keepOnly([...groups.map(({ cursor }) => cursor.hash), ...(unstarted.length > 0 ? ['start'] : [])])
    sources.beginPass()

    const results: Progress[] = []
    let confirmed: bigint | undefined
    const ready = groups.filter(({ cursor }) => !backoff.isWaiting(cursor.hash))
    for (const group of ready.slice(0, GROUPS_PER_PASS)) {
      const progress = await backoff.attempt(pass, group.cursor.hash, (tip) => {
        confirmed = tip.confirmed.number
        return advance(pass, group, tip)
      })
      results.push(progress)
    }
    if (unstarted.length > 0 && !backoff.isWaiting('start'))
      results.push(await backoff.attempt(pass, 'start', (tip) => startWallets(pass, unstarted, tip)))
    results.push(await this.rescanner.run(pass, started))

    const problem = backoff.problem ?? this.rescanner.problem
    const isBehind = results.includes('more')
    const hasCaughtUp = !isBehind && !problem && groups.length <= GROUPS_PER_PASS
    await this.status.report({ caughtUpTo: hasCaughtUp ? confirmed : undefined, problem })
    if (isBehind) return 0
    if (results.includes('soon') || ready.length > GROUPS_PER_PASS) return this.busyPollMs
    // Count from the start of this pass, so that a slow provider does not stretch the interval between polls.
    const nextAt = Math.min(startedAt + pollMs, backoff.retryAt, this.rescanner.retryAt)
    return Math.max(nextAt - performance.now(), this.busyPollMs)
  }

  /** Waits for the next pass, polling only the database. A new payment or wallet ends the wait early. */
  async wait(ms: number): Promise<void> {
    const { services, network, signal, busyPollMs } = this
    const until = performance.now() + ms
    for (let leftMs = ms; ; leftMs = until - performance.now()) {
      await pause(Math.min(leftMs, busyPollMs), signal)
      if (leftMs <= busyPollMs || signal.aborted || (await hasUrgentWork(services.db, network.id))) return
    }
  }
}

function groupByCursor(wallets: WalletWithCursor[]): Group[] {
  const groups = new Map<string, Omit<Group, 'isOnlyGroup'>>()
  for (const wallet of wallets) {
    const { cursor } = wallet.position
    const group = groups.get(cursor.hash) ?? { cursor, wallets: [] }
    group.wallets.push(wallet)
    groups.set(cursor.hash, group)
  }
  return Array.from(groups.values(), (group) => ({ ...group, isOnlyGroup: groups.size === 1 })).sort((a, b) =>
    Number(b.cursor.number - a.cursor.number),
  )
}

const REFRESH_MS = 15 * SECOND_MS

export interface NetworkStatus {
  /** The confirmed block's number, if every wallet's cursor has reached it. */
  caughtUpTo?: bigint
  problem?: string
}

/** Stores and logs a network's status for the dashboard: at once when it changes, otherwise every 15 seconds. */
class StatusReporter {
  private last?: NetworkStatus & { at: number }
  private prunedAt = -Infinity

  constructor(
    private readonly services: Services,
    private readonly network: NetworkId,
  ) {}

  async report({ caughtUpTo, problem }: NetworkStatus): Promise<void> {
    const { last, network } = this
    const { db, ledger, log } = this.services
    const hasCaughtUp = caughtUpTo !== undefined && last?.caughtUpTo === undefined
    if (last && last.problem === problem && !hasCaughtUp && performance.now() - last.at < REFRESH_MS) return
    if (problem && problem !== last?.problem) log.warn({ network, problem }, 'The chain cannot be followed')
    if (!problem && last?.problem) log.info({ network }, 'The chain is followed again')

    const now = await ledger.now()
    await db.$executeRaw`
      INSERT INTO chain_statuses AS s (network, confirmed_block, caught_up_at, problem, problem_since)
      VALUES (${network}, ${caughtUpTo ?? null}, ${caughtUpTo === undefined ? null : now}, ${problem ?? null}, ${problem ? now : null})
      ON CONFLICT (network) DO UPDATE SET
        confirmed_block = coalesce(excluded.confirmed_block, s.confirmed_block),
        caught_up_at = coalesce(excluded.caught_up_at, s.caught_up_at),
        problem = excluded.problem,
        problem_since = CASE WHEN excluded.problem IS NOT NULL THEN coalesce(s.problem_since, excluded.problem_since) END`
    this.last = { caughtUpTo, problem, at: performance.now() }
    if (caughtUpTo !== undefined) await this.pruneMarks(now)
  }

  /** Deletes old block marks. Call it only when caught up: after downtime, they are the only way to find a fork. */
  private async pruneMarks(now: Date): Promise<void> {
    if (performance.now() - this.prunedAt < HOUR_MS) return
    this.prunedAt = performance.now()
    const where = { createdAt: { lt: addMs(now, -DAY_MS) }, wallet: { network: this.network } }
    await this.services.db.blockMark.deleteMany({ where })
  }
}
