import type { NetworkId } from '@/chains/networks'
import { addMs, DAY_MS, HOUR_MS, SECOND_MS } from '@/core/time'
import type { Services } from '@/ledger/services'

const REFRESH_MS = 15 * SECOND_MS

export interface Standing {
  /** The confirmed block, where every wallet has come to it. */
  caughtUpTo?: bigint
  problem?: string
}

/** Tells the dashboard and the log how a network stands: at once when that changes, and else now and then. */
export class StatusReporter {
  private last?: Standing & { at: number }
  private prunedAt = -Infinity

  constructor(
    private readonly services: Services,
    private readonly network: NetworkId,
  ) {}

  async report({ caughtUpTo, problem }: Standing): Promise<void> {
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

  /** Only once caught up: after a long stop, old marks are all that could show a fork. */
  private async pruneMarks(now: Date): Promise<void> {
    if (performance.now() - this.prunedAt < HOUR_MS) return
    this.prunedAt = performance.now()
    const where = { createdAt: { lt: addMs(now, -DAY_MS) }, wallet: { network: this.network } }
    await this.services.db.blockMark.deleteMany({ where })
  }
}
