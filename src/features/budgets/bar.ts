import { formatUsd, formatUsdIfSet, leftUnder, type MoneyKind } from '@/core/money'
import { addMs, endOfWindow, HOUR_MS, startOfWindow, type Window } from '@/core/time'
import type { Tally } from '@/policy/decision'
import { type CapLevel, capLevelOf, type LimitAction, type LimitGroup } from '@/policy/rules/rule'
import type { Cap } from './cap'

export interface SpendFigures {
  /** Settled plus reserved. */
  spentUsd: string
  settledUsd: string
  reservedUsd: string
  payments: number
}

export interface Figures extends SpendFigures {
  /** Null where only the number of payments is limited, and for a person who has no cap. */
  capUsd: string | null
  leftUsd: string | null
  maxPayments: number | null
  /** How full it is, by the fuller of amount and number. Money that went round us can take it past 1. */
  share: number
  capLevel: CapLevel
  /** At the window's pace so far. Null if that is not before it resets, and once it has run out. */
  runsOutAt: string | null
}

/** One cap in one kind of money. Counted per anything but `total`, its figures are those of its fullest bucket. */
export interface BarView extends Figures {
  of: Pick<Cap, 'kind' | 'id'>
  money: MoneyKind
  window: Window
  per: LimitGroup
  resetsAt: string
  /** The fullest hosts, payees, teams, people or agents. */
  buckets: (Figures & { id: string; name: string })[]
}

/** Only for order, drawing and forecasts, so a float will do. */
export function shareOf(used: bigint | number, most: bigint | number | undefined): number {
  if (most === undefined) return 0
  return most > 0 ? Number(used) / Number(most) : 1
}

export function fullnessOf({ maxMicros, maxPayments }: LimitAction, { micros, count }: Tally): number {
  return Math.max(shareOf(micros, maxMicros), shareOf(count, maxPayments))
}

export function runsOutAt(share: number, window: Window, now: Date): string | null {
  const start = startOfWindow(now, window)
  // A window's first minutes show no pace yet.
  if (share <= 0 || share >= 1 || now < addMs(start, HOUR_MS)) return null
  const lastsMs = (now.getTime() - start.getTime()) / share
  return start.getTime() + lastsMs < endOfWindow(now, window).getTime() ? addMs(start, lastsMs).toISOString() : null
}

export function toSpendFigures({ micros, count }: Tally, openMicros: bigint): SpendFigures {
  // Counters and open payments are not read in one snapshot.
  const reservedMicros = openMicros < micros ? openMicros : micros
  return {
    spentUsd: formatUsd(micros),
    settledUsd: formatUsd(micros - reservedMicros),
    reservedUsd: formatUsd(reservedMicros),
    payments: count,
  }
}

function levelOf({ maxMicros, maxPayments }: LimitAction, { micros, count }: Tally): CapLevel {
  const levels = [
    maxMicros !== undefined && capLevelOf(micros, maxMicros),
    maxPayments !== undefined && capLevelOf(BigInt(count), BigInt(maxPayments)),
  ]
  return (['exhausted', 'warning'] as const).find((level) => levels.includes(level)) ?? 'ok'
}

export function toFigures(bounds: LimitAction, used: Tally, openMicros: bigint, now: Date): Figures {
  const { maxMicros, maxPayments = null, window } = bounds
  const share = fullnessOf(bounds, used)
  return {
    ...toSpendFigures(used, openMicros),
    capUsd: formatUsdIfSet(maxMicros) ?? null,
    leftUsd: maxMicros === undefined ? null : formatUsd(leftUnder(maxMicros, used.micros)),
    maxPayments,
    share,
    capLevel: levelOf(bounds, used),
    runsOutAt: runsOutAt(share, window, now),
  }
}
