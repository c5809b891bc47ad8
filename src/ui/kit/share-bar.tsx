import type { ReactNode } from 'react'
import { microsOf } from '../format/usd'

const STEPS = 1000n

export function largestOf(amounts: { usd: string }[]): bigint {
  return amounts.map(({ usd }) => microsOf(usd)).reduce((largest, micros) => (micros > largest ? micros : largest), 0n)
}

/** One bar of a chart whose rows give their amounts as text. The smallest amount still shows, and a credit has no bar. */
export function ShareBar({ usd, scale }: { usd: string; scale: bigint }): ReactNode {
  const micros = microsOf(usd)
  return (
    <div aria-hidden className="h-2 rounded-full bg-sunken">
      {micros > 0n && (
        <div
          className="h-full min-w-1 rounded-full bg-accent"
          style={{ width: `${(Number((micros * STEPS) / scale) * 100) / Number(STEPS)}%` }}
        />
      )}
    </div>
  )
}
