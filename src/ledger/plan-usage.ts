import { endOfWindow, startOfWindow } from '@/core/time'
import type { DecisionState } from '@/policy/decision'
import { monthlyLimitAt } from '@/policy/plan'
import type { Spend } from '@/policy/spend'
import type { Books } from './books/books'
import type { Need, NeedOf } from './books/needs'

// A plan's month is the sum of its agents' days. Those counters are always kept, so the sum is right whenever a limit
// comes into force, and an organization without a limit pays nothing for it.

/** Not a person's day, which counts the same payments again. */
const AGENTS_REAL_DAY = /^day\/agt_\w+\/real$/

function limitOn(books: Books, { agentId, money }: Spend): bigint | undefined {
  return money === 'real' ? monthlyLimitAt(books.settings.of(agentId).subscription, books.now) : undefined
}

function monthNeed(now: Date): NeedOf<'realSpend'> {
  return { kind: 'realSpend', from: startOfWindow(now, 'month'), until: endOfWindow(now, 'month') }
}

export function planNeedOf(books: Books, spend: Spend): Need | undefined {
  return limitOn(books, spend) === undefined ? undefined : monthNeed(books.now)
}

export function planUsageOf(books: Books, spend: Spend): DecisionState['plan'] {
  const limitMicros = limitOn(books, spend)
  if (limitMicros === undefined) return undefined
  const month = monthNeed(books.now)
  const unwrittenMicros = books.counters.changeIn(
    ({ name, windowStart }) => AGENTS_REAL_DAY.test(name) && windowStart >= month.from && windowStart < month.until,
  )
  return { limitMicros, usedMicros: books.storedSpendOf(month) + unwrittenMicros }
}
