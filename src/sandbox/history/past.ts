import { addMonths, monthOf, spanOf } from '@/core/month'
import { addMs, SECOND_MS, toUnixSeconds } from '@/core/time'
import { BALANCE_FRESH_SECONDS } from '@/ledger/authorize/judge'
import type { Services } from '@/ledger/services'
import type { Settings } from '@/platform/settings'
import { createServices } from '@/rails/services'
import { Follower } from '../../../indexer/follower'
import { type ChainClient, NETWORK } from '../chain-client'
import { offScript } from '../demo/actor'
import type { StripeStandIn } from '../stripe/stand-in'

const WHOLE_MONTHS = 2

export function historyBeginsAt(now: Date): Date {
  return spanOf(addMonths(monthOf(now), -WHOLE_MONTHS)).from
}

/** The ledger, the indexer, the chain and Stripe under one clock, which stands still until it is moved forward. */
export class Past {
  readonly services: Services
  private readonly follower: Follower
  private followedAt = new Date(0)
  private chainAt = new Date(0)

  constructor(
    settings: Settings,
    private readonly chain: ChainClient,
    private readonly stripeClock: StripeStandIn['clock'],
    private at: Date,
  ) {
    // Nothing else writes to the chain, so no block needs waiting for.
    this.services = createServices({ ...settings, confirmationSeconds: 0 }, () => this.at)
    this.follower = new Follower(this.services, NETWORK, new AbortController().signal)
  }

  get now(): Date {
    return this.at
  }

  moveTo(time: Date): void {
    if (time < this.at) throw new Error('The sample history cannot go back in time')
    this.at = time
    this.stripeClock.aheadMs = time.getTime() - Date.now()
  }

  wait(ms: number): void {
    this.moveTo(addMs(this.at, ms))
  }

  /** Has the chain's next blocks bear the ledger's time. It is moved only when needed, since that takes a request. */
  async setChainTime(): Promise<void> {
    if (this.chainAt === this.at) return
    this.chainAt = this.at
    await this.chain.client.setNextBlockTimestamp({ timestamp: BigInt(toUnixSeconds(this.at)) })
  }

  /** Runs the indexer until the books have all that is on the chain. */
  async follow(): Promise<void> {
    await this.setChainTime()
    await this.chain.client.mine({ blocks: 1 })
    while ((await this.follower.pass()) === 0);
    // The indexer would try again later, but the history would by then have gone on without it.
    const status = await this.services.db.chainStatus.findUnique({ where: { network: NETWORK.id } })
    if (status?.problem) throw offScript(status.problem)
    this.followedAt = this.at
  }

  /** A decision goes by a wallet's balance only while that is fresh. */
  async refreshBalances(): Promise<void> {
    if (this.at >= addMs(this.followedAt, BALANCE_FRESH_SECONDS * SECOND_MS)) await this.follow()
  }

  /** Leaves every clock running in the present, and the indexer caught up with it. */
  async end(): Promise<void> {
    await this.chain.client.removeBlockTimestampInterval()
    this.moveTo(new Date())
    await this.follow()
    this.stripeClock.aheadMs = 0
  }
}
