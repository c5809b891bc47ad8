import type { MoneyKind } from '@/core/money'
import { addMs, SECOND_MS, startOf, startOfWindow, type Window } from '@/core/time'
import { type CounterKey, countersFor, dayCounter, idOfCounter, limitCounter } from '@/ledger/books/counters'
import type { Spent } from '@/ledger/spent'
import type { Tally, Usage } from '@/policy/decision'
import type { Limit } from '@/policy/rules/rule'
import type { Spend } from '@/policy/spend'
import type { Correction } from './history'

const UNUSED: Tally = { micros: 0n, count: 0 }

function add(tally: Tally, micros: bigint, count: number): void {
  tally.micros += micros
  tally.count += count
}

/** One agent's spend in a sliding window, kept as a running sum. */
class VelocityWindow {
  readonly total: Tally = { ...UNUSED }
  private readonly spends = new Map<string, Tally & { at: Date }>()

  constructor(private readonly windowSeconds: number) {}

  take(id: string, at: Date, { micros, count }: Tally): void {
    this.slideTo(at)
    this.spends.set(id, { at, micros, count })
    add(this.total, micros, count)
  }

  change(id: string, micros: bigint, count: number): void {
    const spend = this.spends.get(id)
    if (spend) for (const tally of [spend, this.total]) add(tally, micros, count)
  }

  slideTo(now: Date): void {
    // The window starts on a whole second, as it does for a live payment.
    const since = startOf(addMs(now, -this.windowSeconds * SECOND_MS), SECOND_MS)
    for (const [id, { at, micros, count }] of this.spends) {
      if (at >= since) return
      add(this.total, -micros, -count)
      this.spends.delete(id)
    }
  }
}

/** The budget counters as they would have been, for the current window and the payments that await a correction. */
export class SimulatedBooks {
  private readonly counters = new Map<string, Tally>()
  private readonly uncorrected = new Map<string, Tally & { tallies: Tally[]; money: MoneyKind }>()
  private readonly velocities?: Record<MoneyKind, VelocityWindow>
  private windowStart = new Date(0)

  constructor(
    private readonly limits: Limit[],
    private readonly window: Window,
    velocitySeconds?: number,
  ) {
    if (velocitySeconds)
      this.velocities = { real: new VelocityWindow(velocitySeconds), test: new VelocityWindow(velocitySeconds) }
  }

  usageFor({ agentId, memberId, money }: Spend, at: Date): Usage {
    const read = (key: CounterKey): Tally => this.counters.get(idOfCounter(key)) ?? UNUSED
    const velocity = this.velocities?.[money]
    velocity?.slideTo(at)
    return {
      todayMicros: read(dayCounter(agentId, money, at)).micros,
      memberTodayMicros: memberId ? read(dayCounter(memberId, money, at)).micros : 0n,
      recentMicros: velocity?.total.micros ?? 0n,
      recentPayments: velocity?.total.count ?? 0,
      under: (limit, bucket) => read(limitCounter(limit, money, at, bucket)),
    }
  }

  take(id: string, { facts, at }: Spent, taken: Tally, isCorrected: boolean): void {
    const windowStart = startOfWindow(at, this.window)
    if (windowStart > this.windowStart) this.counters.clear()
    this.windowStart = windowStart
    const tallies = countersFor(facts, at, this.limits, at)
      // Skips the per-second and all-time counters, which the replay does not read and which would only grow.
      .filter((key) => !key.expiresAt && key.windowStart >= windowStart)
      .map((key) => this.tallyOf(key))
    for (const tally of tallies) add(tally, taken.micros, taken.count)
    this.velocities?.[facts.money].take(id, at, taken)
    if (isCorrected) this.uncorrected.set(id, { ...taken, tallies, money: facts.money })
  }

  /** Applies a payment's final amount. Does nothing for a payment that the replay stopped. */
  correct({ id, micros, hasLapsed }: Correction): void {
    const taken = this.uncorrected.get(id)
    if (!taken) return
    const change = [micros - taken.micros, hasLapsed ? -taken.count : 0] as const
    for (const tally of taken.tallies) add(tally, ...change)
    this.velocities?.[taken.money].change(id, ...change)
    this.uncorrected.delete(id)
  }

  private tallyOf(key: CounterKey): Tally {
    const id = idOfCounter(key)
    const tally = this.counters.get(id) ?? { ...UNUSED }
    this.counters.set(id, tally)
    return tally
  }
}
