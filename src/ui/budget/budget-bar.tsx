import clsx from 'clsx'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { CapLevel } from '@/policy/cap-level'
import type { Outputs } from '../api/client'
import { TestMark } from '../format/money'
import { RelativeTime } from '../format/time'
import { microsOf, useUsd } from '../format/usd'
import { Badge } from '../kit/badge'

export type Budget = Outputs['agents']['get']['today']

/** How much of the cap an amount is, from 0 to 100. */
function percentOfCap(micros: bigint, { capUsd }: Budget): number {
  const capMicros = microsOf(capUsd)
  if (micros === 0n) return 0
  return micros >= capMicros ? 100 : Number((micros * 10_000n) / capMicros) / 100
}

const LEVEL_TONES = { ok: 'good', warning: 'warn', exhausted: 'bad' } as const

export function CapBadge({ level }: { level: CapLevel }): ReactNode {
  const t = useTranslations('budget.levels')
  return <Badge tone={LEVEL_TONES[level]}>{t(level)}</Badge>
}

export function SpentOfCap({ budget }: { budget: Budget }): ReactNode {
  const t = useTranslations('budget')
  const usd = useUsd()
  return (
    <span className="whitespace-nowrap tabular-nums">
      {usd(budget.spentUsd)} <span className="text-muted">{t('ofCap', { cap: usd(budget.capUsd) })}</span>{' '}
      <TestMark money={budget.money} />
    </span>
  )
}

function useFigures(budget: Budget): Record<'settled' | 'reserved' | 'left', string> {
  const usd = useUsd()
  return { settled: usd(budget.settledUsd), reserved: usd(budget.reservedUsd), left: usd(budget.leftUsd) }
}

export function BudgetBar({ budget }: { budget: Budget }): ReactNode {
  const t = useTranslations('budget')
  const summary = t('summary', useFigures(budget))
  const part = (usd: string, colour: string): ReactNode => {
    const micros = microsOf(usd)
    // The smallest spend still shows.
    return (
      micros > 0n && <div className={clsx('min-w-1', colour)} style={{ width: `${percentOfCap(micros, budget)}%` }} />
    )
  }
  return (
    <div role="img" aria-label={summary} title={summary} className="relative">
      <div className="flex h-2 overflow-hidden rounded-full bg-line">
        {part(budget.settledUsd, 'bg-accent')}
        {part(budget.reservedUsd, 'bg-reserved')}
      </div>
      <div className="absolute -top-0.5 left-4/5 h-3 w-px bg-ink/60" />
    </div>
  )
}

const SWATCHES = { settled: 'bg-accent', reserved: 'bg-reserved', left: 'bg-line-strong' }

export function BudgetFigures({ budget }: { budget: Budget }): ReactNode {
  const t = useTranslations('budget')
  const figures = useFigures(budget)
  return (
    <ul className="flex flex-wrap gap-x-3.5 gap-y-1 text-xs text-muted tabular-nums">
      {(['settled', 'reserved', 'left'] as const).map((part) => (
        <li key={part} className="flex items-center gap-1.5">
          <span className={clsx('size-2 rounded-xs', SWATCHES[part])} />
          {t(part)} {figures[part]}
        </li>
      ))}
      <li className="flex items-center gap-1.5 max-sm:hidden">
        <span className="h-3 w-px bg-muted" />
        {t('mark')}
      </li>
    </ul>
  )
}

export function Resets({ at }: { at: string }): ReactNode {
  const t = useTranslations('budget')
  return <span className="text-xs text-muted">{t.rich('resets', { when: () => <RelativeTime at={at} /> })}</span>
}
