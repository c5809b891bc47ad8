import { DAY_MS, HOUR_MS, startOf } from '@/core/time'
import type { Lane } from '../lane/lane'

/** The run's true time, which the chain and Stripe keep, and how far the ledger and the clients are from it. */
export class Time {
  private readonly skewMs = { ledger: 0, client: 0 }
  /** Early tomorrow, so that the whole run lies in one day's windows, whenever it is started. */
  private aheadMs = startOf(new Date(), DAY_MS).getTime() + DAY_MS + 2 * HOUR_MS - Date.now()

  constructor(private readonly lane: Lane) {
    this.publish()
  }

  get nowMs(): number {
    return Date.now() + this.aheadMs
  }

  jump(seconds: number): void {
    this.aheadMs += seconds * 1000
    this.publish(seconds * 1000)
  }

  /** The ledger's is against the chain, and the clients' against the ledger. */
  skew(clock: 'ledger' | 'client', seconds: number): void {
    this.skewMs[clock] = seconds * 1000
    this.publish()
  }

  private publish(jumpMs = 0): void {
    const { clock, stripe } = this.lane
    const ledgerMs = this.aheadMs + this.skewMs.ledger
    clock.write({ jumpedMs: clock.read().jumpedMs + jumpMs, ledgerMs, clientMs: ledgerMs + this.skewMs.client })
    stripe.clock.aheadMs = this.aheadMs
  }
}
