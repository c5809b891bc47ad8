import type { MoneyKind } from '@/core/networks'
import { addMs, DAY_MS, MINUTE_MS, SECOND_MS, startOf } from '@/core/time'
import { MAX_VELOCITY_WINDOW_SECONDS } from '@/policy/policy'

export interface CounterKey {
  name: string
  windowStart: Date
  expiresAt?: Date
}

/** Whose spend it is, and in the windows of which moment it counts. */
export interface Counted {
  /** Null for a transfer out of a wallet that agents share. */
  agentId: string | null
  money: MoneyKind
  at: Date
}

/** How far back the one-second counters are kept true. */
export const VELOCITY_MEMORY_MS = (MAX_VELOCITY_WINDOW_SECONDS + 2) * SECOND_MS

export function dayCounter(agentId: string, money: MoneyKind, at: Date): CounterKey {
  return { name: `day/${agentId}/${money}`, windowStart: startOf(at, DAY_MS) }
}

export function secondCounter(agentId: string, money: MoneyKind, at: Date): CounterKey {
  const windowStart = startOf(at, SECOND_MS)
  return {
    name: `second/${agentId}/${money}`,
    windowStart,
    expiresAt: addMs(windowStart, VELOCITY_MEMORY_MS + 5 * MINUTE_MS),
  }
}

/** The counters to load, raise and lower for a spend. */
export function countersFor({ agentId, money, at }: Counted, now: Date): CounterKey[] {
  if (agentId === null) return []
  const day = dayCounter(agentId, money, at)
  return now.getTime() - at.getTime() > VELOCITY_MEMORY_MS ? [day] : [day, secondCounter(agentId, money, at)]
}
