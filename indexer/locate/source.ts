import type { Network } from '@/chains/networks'
import { addMs, MINUTE_MS, SECOND_MS } from '@/core/time'
import type { Block } from '@/rails/chain/news'
import { quantitySchema, readBlock } from '../rpc/blocks'
import type { Endpoint } from '../rpc/endpoint'
import { backoffMs } from '../rpc/pause'
import { rpcProblem } from '../rpc/problem'
import { findBlockAt } from './find-block'

/** A node whose head is this much older than it could be has stopped following the chain. */
export const STALLED_MS = 30 * SECOND_MS

/** The end of the chain, as one URL sees it. */
export interface Tip {
  endpoint: Endpoint
  head: Block
  /** The last block that is the confirmation depth older than the head. */
  confirmed: Block
  /** How far the chain's clock is ahead of the ledger's. It errs early, by the head's age. */
  clockOffsetMs: number
}

/** An RPC URL as a source of the chain's tip, with its health. Its own times are the process's monotonic ones. */
export class Source {
  private failures = 0
  private failingSince = 0
  private restUntil = 0
  private chainChecked = false
  private last?: { head: Block; confirmed: Block; seenAt: number }

  constructor(
    readonly endpoint: Endpoint,
    private readonly network: Network,
    private readonly confirmationSeconds: number,
  ) {}

  get isResting(): boolean {
    return performance.now() < this.restUntil
  }

  get failingForMs(): number {
    return this.failures === 0 ? 0 : performance.now() - this.failingSince
  }

  failed(): void {
    if (this.isResting) return
    if (this.failures++ === 0) this.failingSince = performance.now()
    this.restUntil = performance.now() + backoffMs(this.failures, MINUTE_MS)
    // What comes back at the same address may be another node.
    this.chainChecked = false
  }

  worked(): void {
    this.failures = this.restUntil = 0
  }

  async readTip(now: () => Promise<Date>): Promise<Tip> {
    const { endpoint } = this
    if (!this.chainChecked) await this.checkChain()
    const head = await readBlock(endpoint, 'latest')
    const clockOffsetMs = head.time.getTime() - (await now()).getTime()
    if (head.hash !== this.last?.head.hash)
      this.last = { head, confirmed: await this.findConfirmed(head), seenAt: performance.now() }
    else if (performance.now() - this.last.seenAt > STALLED_MS) throw rpcProblem(endpoint.label, 'stalled')
    return { endpoint, head, confirmed: this.last.confirmed, clockOffsetMs }
  }

  private async checkChain(): Promise<void> {
    const chainId = await this.endpoint.request('eth_chainId', [], quantitySchema)
    const note = `its id is ${chainId}, and ${this.network.name}'s is ${this.network.chainId}`
    this.chainChecked = chainId === BigInt(this.network.chainId)
    if (!this.chainChecked) throw rpcProblem(this.endpoint.label, 'wrong_chain', { note })
  }

  private findConfirmed(head: Block): Promise<Block> {
    const guess = this.last && this.last.head.number - this.last.confirmed.number
    // Waiting up to two seconds longer saves most of the search's requests.
    const slackMs = Math.min(Math.floor(this.confirmationSeconds / 5), 2) * SECOND_MS
    return findBlockAt(this.endpoint, head, addMs(head.time, -this.confirmationSeconds * SECOND_MS), { guess, slackMs })
  }
}
