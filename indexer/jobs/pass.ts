import type { LRUCache } from 'lru-cache'
import type { Hex, Network } from '@/chains/networks'
import { SECOND_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import type { Sources, Tip } from '../locate/sources'
import { isRpcError } from '../rpc/errors'
import { backoffMs } from '../rpc/pause'
import type { BlockBodyCache } from '../scan/bodies'

/** What the indexer's jobs share during one pass, which is one round of polling a network. */
export interface Pass {
  services: Services
  network: Network
  sources: Sources
  bodies: BlockBodyCache
  /** The times of the blocks at which recent scans ended, by hash. */
  blockTimes: LRUCache<Hex, Date>
  signal: AbortSignal
  /** The longest wait before the next pass. */
  pollMs: number
  /** By wallet id, the earliest expiry among the wallet's open payments. */
  expiries: Map<string, Date>
  /** By wallet id, when the earliest payment was allowed whose nonce is spent but whose log was not found. */
  missingLogSince: Map<string, Date>
}

/** A job's result. `more` starts the next pass at once, and `soon` skips the long wait of an idle network. */
export type Progress = 'done' | 'soon' | 'more' | 'failed'

interface FailedJob {
  failures: number
  retryAt: number
  problem: string
}

/** Tracks failed jobs by name. Each backs off separately, so that a stuck job does not delay the others. */
export class JobBackoff {
  private readonly byJob = new Map<string, FailedJob>()

  constructor(private readonly longestWaitMs = 10 * SECOND_MS) {}

  get problem(): string | undefined {
    const [first] = this.byJob.values()
    return first?.problem
  }

  /** The earliest time at which a failed job may be retried, by `performance.now()`. */
  get retryAt(): number {
    return [...this.byJob.values()].reduce((first, { retryAt }) => Math.min(first, retryAt), Infinity)
  }

  retryAtOf(job: string): number {
    return this.byJob.get(job)?.retryAt ?? 0
  }

  isWaiting(job: string): boolean {
    return performance.now() < this.retryAtOf(job)
  }

  /** Runs a job with failover across the RPC URLs, skipping the first `skip`, and records whether it failed. */
  async attempt(pass: Pass, job: string, work: (tip: Tip) => Promise<Progress>, skip = 0): Promise<Progress> {
    try {
      const progress = await pass.sources.withFailover(work, skip)
      this.byJob.delete(job)
      return progress
    } catch (err) {
      pass.signal.throwIfAborted()
      if (!isRpcError(err)) pass.services.log.error({ err, network: pass.network.id }, 'A job of the indexer failed')
      this.recordFailure(job, isRpcError(err) ? err.message : 'The indexer cannot write the books. Its log says why.')
      return 'failed'
    }
  }

  recordFailure(job: string, problem: string): void {
    const failures = (this.byJob.get(job)?.failures ?? 0) + 1
    this.byJob.set(job, { failures, problem, retryAt: performance.now() + backoffMs(failures, this.longestWaitMs) })
  }

  keepOnly(jobs: string[]): void {
    for (const job of this.byJob.keys()) if (!jobs.includes(job)) this.byJob.delete(job)
  }
}
