import { clamp } from 'es-toolkit'
import { LRUCache } from 'lru-cache'
import type { Hex, Network } from '@/chains/networks'
import { SECOND_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import { findFirstDeadlines } from '@/rails/chain/lapses'
import { type Followed, hasUrgentWork, isFollowed, loadWallets } from '@/rails/chain/wallets'
import { advance, type Group } from './jobs/advance'
import type { Pass, Progress } from './jobs/context'
import { SecondLooks } from './jobs/second-looks'
import { Setbacks } from './jobs/setbacks'
import { startWallets } from './jobs/start-wallets'
import { Sources } from './locate/sources'
import { StatusReporter } from './report/status'
import { pause } from './rpc/pause'
import { Bodies } from './scan/bodies'

/** The groups nearest the head go first, so that wallets far behind do not hold them back. */
const GROUPS_PER_PASS = 4
const NO_WALLET_POLL_MS = SECOND_MS / 2

/** Follows one network. Nothing that it remembers between passes is needed for the books to be right. */
export class Follower {
  private readonly sources: Sources
  private readonly status: StatusReporter
  private readonly setbacks = new Setbacks()
  private readonly secondLooks = new SecondLooks()
  private readonly bodies = new Bodies()
  private readonly blockTimes = new LRUCache<Hex, Date>({ max: 100 })
  private readonly lostSince = new Map<string, Date>()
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

  /** Does a bounded part of each job, and tells how many milliseconds to wait before the next pass. */
  async pass(): Promise<number> {
    const { services, network, sources, bodies, blockTimes, signal, setbacks, lostSince } = this
    const startedAt = performance.now()
    const wallets = await loadWallets(services.db, network.id)
    if (wallets.length === 0) return NO_WALLET_POLL_MS
    const deadlines = await findFirstDeadlines(services.db, network.id)
    const pollMs = deadlines.size > 0 ? this.busyPollMs : this.idlePollMs
    const pass: Pass = { services, network, sources, bodies, blockTimes, signal, pollMs, deadlines, lostSince }
    const followed = wallets.filter(isFollowed)
    const fresh = wallets.filter((wallet) => !isFollowed(wallet))
    const groups = groupByCursor(followed)
    setbacks.keepOnly([...groups.map(({ cursor }) => cursor.hash), ...(fresh.length > 0 ? ['start'] : [])])
    sources.beginPass()

    const results: Progress[] = []
    let confirmed: bigint | undefined
    const ready = groups.filter(({ cursor }) => !setbacks.isWaiting(cursor.hash))
    for (const group of ready.slice(0, GROUPS_PER_PASS)) {
      const progress = await setbacks.attempt(pass, group.cursor.hash, (tip) => {
        confirmed = tip.confirmed.number
        return advance(pass, group, tip)
      })
      results.push(progress)
    }
    if (fresh.length > 0 && !setbacks.isWaiting('start'))
      results.push(await setbacks.attempt(pass, 'start', (tip) => startWallets(pass, fresh, tip)))
    results.push(await this.secondLooks.run(pass, followed))

    const problem = setbacks.problem ?? this.secondLooks.problem
    const isBehind = results.includes('more')
    const hasCaughtUp = !isBehind && !problem && groups.length <= GROUPS_PER_PASS
    await this.status.report({ caughtUpTo: hasCaughtUp ? confirmed : undefined, problem })
    if (isBehind) return 0
    if (results.includes('soon') || ready.length > GROUPS_PER_PASS) return this.busyPollMs
    // From the start of this pass, so that a slow provider neither ages the balances nor lengthens the next range.
    const nextAt = Math.min(startedAt + pollMs, setbacks.retryAt, this.secondLooks.retryAt)
    return Math.max(nextAt - performance.now(), this.busyPollMs)
  }

  /** Waits for the next pass. It asks only the database meanwhile, and ends early for a new payment or wallet. */
  async wait(ms: number): Promise<void> {
    const { services, network, signal, busyPollMs } = this
    const until = performance.now() + ms
    for (let leftMs = ms; ; leftMs = until - performance.now()) {
      await pause(Math.min(leftMs, busyPollMs), signal)
      if (leftMs <= busyPollMs || signal.aborted || (await hasUrgentWork(services.db, network.id))) return
    }
  }
}

function groupByCursor(wallets: Followed[]): Group[] {
  const groups = new Map<string, Omit<Group, 'isAlone'>>()
  for (const wallet of wallets) {
    const { cursor } = wallet.position
    const group = groups.get(cursor.hash) ?? { cursor, wallets: [] }
    group.wallets.push(wallet)
    groups.set(cursor.hash, group)
  }
  return Array.from(groups.values(), (group) => ({ ...group, isAlone: groups.size === 1 })).sort((a, b) =>
    Number(b.cursor.number - a.cursor.number),
  )
}
