import type { Network } from '@/chains/networks'
import { MINUTE_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import type { BlockId } from '@/rails/chain/news'
import { hasBlock } from '../rpc/blocks'
import { Endpoint } from '../rpc/endpoint'
import { isRpcProblem, type RpcProblem } from '../rpc/problem'
import { Source, STALLED_MS, type Tip } from './source'

/** For how long the URLs before it must have failed, before a URL's word alone makes a reorg. */
const DOUBT_MS = MINUTE_MS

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

  /** Does the work on the first URL that can. `skip` starts further down the list, for a second opinion. */
  async withFailover<Result>(work: (tip: Tip) => Promise<Result>, skip = 0): Promise<Result> {
    const sources = this.usable()
    const first = skip % sources.length
    const problems: RpcProblem[] = []
    for (const source of [...sources.slice(first), ...sources.slice(0, first)]) {
      try {
        const result = await work(await this.tipOf(source))
        source.worked()
        return result
      } catch (error) {
        if (!isRpcProblem(error)) throw error
        // These may be about the blocks asked for, and say nothing against the URL for other work.
        if (!isRpcProblem(error, 'refused', 'too_much', 'malformed', 'moved')) source.failed()
        this.services.log.debug({ problem: error.message }, 'An RPC URL failed')
        problems.push(error)
      }
    }
    const message = problems.map((problem) => problem.message).join(' ')
    throw Object.assign(new Error(message), { name: 'RpcProblem', kind: problems[0]?.kind })
  }

  /** The best guess at the chain's clock, which one lagging node cannot set back. */
  async freshestClockOffsetMs(own: Tip): Promise<number> {
    const tips = await Promise.all(this.usable().map((source) => this.tipOf(source).catch(ignoreProblem)))
    return Math.max(...[own, ...tips].map((tip) => tip?.clockOffsetMs ?? -Infinity))
  }

  /** Whether to believe a URL that has another block in the place of ours. The first URL that keeps up decides. */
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
        if (outranked && source.failingForMs < DOUBT_MS) return false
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
      if (!isRpcProblem(error)) throw error
      source.failed()
      return undefined
    }
  }

  private usable(): Source[] {
    const rested = this.all.filter((source) => !source.isResting)
    return rested.length > 0 ? rested : this.all
  }

  private tipOf(source: Source): Promise<Tip> {
    const read = (): Promise<Tip> =>
      source
        .readTip(() => this.services.ledger.now())
        .catch((error: unknown) => {
          if (isRpcProblem(error)) source.failed()
          throw error
        })
    const tip = this.tips.get(source) ?? read()
    this.tips.set(source, tip)
    return tip
  }
}

function ignoreProblem(error: unknown): undefined {
  if (!isRpcProblem(error)) throw error
}
