import { max, min } from 'es-toolkit/bigint'
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '@/core/time'
import { isRpcError, type RpcError } from './errors'

const FIRST_BLOCKS = 2000n
export const MAX_BLOCKS = 10_000n
const ANSWERS_BEFORE_GROWING = 8
const LONGEST_WAIT_MS = 10 * MINUTE_MS

/** Bounds on a provider's longest range. They are probed again later, because plans and nodes change. */
interface Limit {
  accepted: bigint
  refused: bigint
  /** When a range longer than `accepted` may be tried again, by `performance.now()`. */
  retryAt: number
  failedTrials: number
}

/** How many blocks one `eth_getLogs` may ask for. The range shrinks on failures and grows on successes. */
export class LogRange {
  blocks = FIRST_BLOCKS
  /** The longest range that was answered since the last failure. */
  provenBlocks = 0n
  private answers = 0
  private limit?: Limit
  /** While a longer range is on trial, the length to go back to. */
  private fallback?: bigint
  /** During consecutive failures: the length of the last failed range, and `blocks` before the first failure. */
  private failing?: { askedBlocks: bigint; blocksBefore: bigint }

  answered(askedBlocks: bigint): void {
    const { limit, failing, fallback } = this
    this.provenBlocks = max([this.provenBlocks, askedBlocks])
    // Short ranges near the head always succeed, so they do not clear the failures of a longer range.
    if (failing && askedBlocks >= min([failing.askedBlocks, this.blocks])) this.failing = undefined
    if (fallback) this.fallback = askedBlocks < this.blocks ? max([fallback, askedBlocks]) : undefined
    if (limit && askedBlocks > limit.accepted)
      this.limit = askedBlocks < limit.refused ? { ...limit, accepted: askedBlocks } : undefined
    if (askedBlocks >= this.blocks && ++this.answers >= ANSWERS_BEFORE_GROWING) this.grow()
  }

  /** Records a failure. Returns true if the length was the likely cause, so a shorter range can be tried at once. */
  failed(askedBlocks: bigint, error: RpcError): boolean {
    const { fallback, failing } = this
    const { maxBlocks: stated = 0n } = error
    this.answers = 0
    this.provenBlocks = 0n
    this.fallback = this.failing = undefined

    if (askedBlocks === 1n) {
      // Even one block failed, so the length was not the cause. Restore the length from before the failures.
      this.blocks = failing?.blocksBefore ?? this.blocks
      return false
    }
    if (stated > 0n && stated <= askedBlocks) {
      // A provider that refuses its own stated limit counts the range's ends differently, so ask for one less.
      this.blocks = min([stated, askedBlocks - 1n])
      this.setLimit(this.blocks + 1n, HOUR_MS)
      return true
    }
    if (fallback && askedBlocks > fallback) {
      this.blocks = fallback
      this.setLimit(askedBlocks, Math.min(SECOND_MS * 4 ** (this.limit?.failedTrials ?? 0), LONGEST_WAIT_MS))
      return true
    }

    this.failing = { askedBlocks, blocksBefore: failing?.blocksBefore ?? this.blocks }
    if (isRpcError(error, 'too_much')) {
      this.blocks = askedBlocks / 2n
      return true
    }
    // Any error may mean that the range is too long. Each try can take seconds, so shrink it in large steps.
    if (failing || isRpcError(error, 'timeout')) this.blocks = max([askedBlocks / 4n, 1n])
    return false
  }

  private setLimit(refused: bigint, waitMs: number): void {
    const failedTrials = (this.limit?.failedTrials ?? 0) + 1
    this.limit = { accepted: this.blocks, refused, retryAt: performance.now() + waitMs, failedTrials }
  }

  private grow(): void {
    const { limit, blocks } = this
    let most = MAX_BLOCKS
    if (limit) {
      const mayPass = blocks >= limit.accepted && performance.now() >= limit.retryAt
      most = min([most, mayPass ? (limit.accepted + limit.refused + 1n) / 2n : limit.accepted])
    }
    if (most <= blocks) return
    this.fallback = blocks
    this.blocks = min([2n * blocks, most])
    this.answers = 0
  }
}
