import type { Network } from '@/chains/networks'
import { addMs, MINUTE_MS, SECOND_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import type { Block, BlockId } from '@/rails/chain/events'
import { hasBlock, quantitySchema, readBlock } from '../rpc/blocks'
import { Endpoint } from '../rpc/endpoint'
import { isRpcError, rpcError, type RpcError } from '../rpc/errors'
import { backoffMs } from '../rpc/pause'
import { findBlockAt } from './find-block'

/** A node whose head has not moved, or lags another's, for this long has stopped following the chain. */
const STALLED_MS = 30 * SECOND_MS

/** The end of the chain, as one URL sees it. */
export interface Tip {
  endpoint: Endpoint
  head: Block
  /** The newest block that is older than the head by the confirmation time. */
  confirmed: Block
  /** How far the chain's clock is ahead of the ledger's. It is too low by the age of the head block. */
  clockOffsetMs: number
}

/** One RPC URL's view of the chain's tip, and its health. Its own timestamps are from `performance.now()`. */
class Source {
  private failures = 0
  private failingSince = 0
  private backoffUntil = 0
  private chainChecked = false
  private last?: { head: Block; confirmed: Block; seenAt: number }

  constructor(
    readonly endpoint: Endpoint,
    private readonly network: Network,
    private readonly confirmationSeconds: number,
  ) {}

  get isBackingOff(): boolean {
    return performance.now() < this.backoffUntil
  }

  get failingForMs(): number {
    return this.failures === 0 ? 0 : performance.now() - this.failingSince
  }

  failed(): void {
    if (this.isBackingOff) return
    if (this.failures++ === 0) this.failingSince = performance.now()
    this.backoffUntil = performance.now() + backoffMs(this.failures, MINUTE_MS)
    // Check the chain id again after a failure: the URL may lead to another node by then.
    this.chainChecked = false
  }

  worked(): void {
    this.failures = this.backoffUntil = 0
  }

  async readTip(now: () => Promise<Date>): Promise<Tip> {
    const { endpoint } = this
    if (!this.chainChecked) await this.checkChain()
    const head = await readBlock(endpoint, 'latest')
    const clockOffsetMs = head.time.getTime() - (await now()).getTime()
    if (head.hash !== this.last?.head.hash)
      this.last = { head, confirmed: await this.findConfirmed(head), seenAt: performance.now() }
    else if (performance.now() - this.last.seenAt > STALLED_MS) throw rpcError(endpoint.label, 'stalled')
    return { endpoint, head, confirmed: this.last.confirmed, clockOffsetMs }
  }

  private async checkChain(): Promise<void> {
    const chainId = await this.endpoint.request('eth_chainId', [], quantitySchema)
    const note = `its id is ${chainId}, and ${this.network.name}'s is ${this.network.chainId}`
    this.chainChecked = chainId === BigInt(this.network.chainId)
    if (!this.chainChecked) throw rpcError(this.endpoint.label, 'wrong_chain', { note })
  }

  private findConfirmed(head: Block): Promise<Block> {
    const guess = this.last && this.last.head.number - this.last.confirmed.number
    // Waiting up to two seconds longer saves most of the search's requests.
    const slackMs = Math.min(Math.floor(this.confirmationSeconds / 5), 2) * SECOND_MS
    return findBlockAt(this.endpoint, head, addMs(head.time, -this.confirmationSeconds * SECOND_MS), { guess, slackMs })
  }
}

/** A fallback URL alone can establish a reorg only after the URLs before it have been failing for this long. */
const FALLBACK_TRUST_MS = MINUTE_MS

/** A network's RPC URLs, in the operator's order. Each is asked for its tip at most once in a pass. */
export class Sources {
  private readonly all: Source[]
  private readonly tips = new Map<Source, Promise<Tip>>()

  constructor(
    private readonly services: Services,
    network: Network,
    signal: AbortSignal,
  ) {
    const { rpcUrls, confirmationSeconds } = services.settings
    this.all = rpcUrls[network.id].map(
      (url, index) => new Source(new Endpoint(`RPC URL ${index + 1}`, url, signal), network, confirmationSeconds),
    )
  }

  beginPass(): void {
    this.tips.clear()
  }

  /** Tries `work` on each URL until one succeeds. `skip` starts further down the list, for a second opinion. */
  async withFailover<Result>(work: (tip: Tip) => Promise<Result>, skip = 0): Promise<Result> {
    const sources = this.usable()
    const first = skip % sources.length
    const errors: RpcError[] = []
    for (const source of [...sources.slice(first), ...sources.slice(0, first)]) {
      try {
        const result = await work(await this.tipOf(source))
        source.worked()
        return result
      } catch (error) {
        if (!isRpcError(error)) throw error
        // These errors may be specific to the requested blocks, so they do not mark the URL as unhealthy.
        if (!isRpcError(error, 'refused', 'too_much', 'malformed', 'moved')) source.failed()
        this.services.log.debug({ problem: error.message }, 'An RPC URL failed')
        errors.push(error)
      }
    }
    const message = errors.map((error) => error.message).join(' ')
    throw Object.assign(new Error(message), { name: 'RpcError', kind: errors[0]?.kind })
  }

  /** The largest clock offset among the URLs, so that one lagging node cannot make the chain's clock look late. */
  async freshestClockOffsetMs(own: Tip): Promise<number> {
    const tips = await Promise.all(this.usable().map((source) => this.tipOf(source).catch(ignoreRpcError)))
    return Math.max(...[own, ...tips].map((tip) => tip?.clockOffsetMs ?? -Infinity))
  }

  /** Whether to believe `witness` that a reorg replaced `block`. The first URL that is not lagging decides. */
  async confirmsReorg(witness: Tip, block: BlockId): Promise<boolean> {
    const lagBehind = (tip: Tip, other: Tip): boolean => tip.clockOffsetMs < other.clockOffsetMs - STALLED_MS
    let outranked = true
    for (const source of this.all) {
      if (source.endpoint === witness.endpoint) {
        outranked = false
        continue
      }
      const opinion = await this.ask(source, block)
      if (!opinion) {
        if (outranked && source.failingForMs < FALLBACK_TRUST_MS) return false
      } else if (lagBehind(opinion.tip, witness)) continue
      else if (outranked) return !opinion.hasIt
      else if (opinion.hasIt && lagBehind(witness, opinion.tip)) return false
    }
    return true
  }

  private async ask(source: Source, block: BlockId): Promise<{ tip: Tip; hasIt: boolean } | undefined> {
    try {
      const tip = await this.tipOf(source)
      return { tip, hasIt: await hasBlock(source.endpoint, block) }
    } catch (error) {
      if (!isRpcError(error)) throw error
      source.failed()
      return undefined
    }
  }

  private usable(): Source[] {
    const available = this.all.filter((source) => !source.isBackingOff)
    return available.length > 0 ? available : this.all
  }

  private tipOf(source: Source): Promise<Tip> {
    const read = (): Promise<Tip> =>
      source
        .readTip(() => this.services.ledger.now())
        .catch((error: unknown) => {
          if (isRpcError(error)) source.failed()
          throw error
        })
    const tip = this.tips.get(source) ?? read()
    this.tips.set(source, tip)
    return tip
  }
}

function ignoreRpcError(error: unknown): undefined {
  if (!isRpcError(error)) throw error
}
