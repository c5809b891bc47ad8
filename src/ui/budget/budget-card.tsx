import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { TestMark } from '../format/money'
import { useUsd } from '../format/usd'
import { type Budget, BudgetBar, BudgetFigures, CapBadge, Resets } from './budget-bar'

export function BudgetCard({ title, budget }: { title: string; budget: Budget }): ReactNode {
  const t = useTranslations('budget')
  const usd = useUsd()
  return (
    <section aria-label={title} className="grid grid-cols-1 gap-2.5 panel px-4 py-3.5 sm:px-5">
      <div className="flex flex-wrap items-center justify-between gap-x-4">
        <h2 className="font-semibold">{title}</h2>
        <Resets at={budget.resetsAt} />
      </div>
      <div className="flex flex-wrap items-center justify-between gap-x-4 gap-y-1">
        <p className="text-muted tabular-nums">
          <span className="text-2xl leading-7 font-semibold tracking-tight text-ink">{usd(budget.spentUsd)}</span>{' '}
          {t('ofCap', { cap: usd(budget.capUsd) })} <TestMark money={budget.money} />
        </p>
        <CapBadge level={budget.capLevel} />
      </div>
      <BudgetBar budget={budget} />
      <BudgetFigures budget={budget} />
    </section>
  )
}
