import { ChevronLeft, ChevronRight } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { addMonths, type Month, monthOf, monthSchema } from '@/core/month'
import { useMonthName } from '../format/month'
import { Button } from './button'
import { type Option, Select } from './fields'
import { setFilter, useTextFilter } from './filters'

/** What is not a month counts as no filter. */
export function useMonthFilter(): Month | undefined {
  return monthSchema.safeParse(useTextFilter('month')).data
}

/** Newest first. A link can name a month outside the range, and the picker must lead back from it. */
export function useMonthOptions(first: Month, chosen: Month): Option[] {
  const nameOf = useMonthName()
  const months = new Set([chosen])
  for (let month = monthOf(new Date()); month >= first; month = addMonths(month, -1)) months.add(month)
  const labelOf = (month: Month): string => nameOf(month).replace(/^./, (start) => start.toUpperCase())
  return [...months]
    .sort()
    .reverse()
    .map((value) => ({ value, label: labelOf(value) }))
}

export function MonthPicker({
  month = monthOf(new Date()),
  first = month,
}: {
  month?: Month
  first?: Month
}): ReactNode {
  const t = useTranslations('filters')
  const options = useMonthOptions(first, month)
  const months = options.map(({ value }) => value)
  const step = (label: string, to: Month | undefined, icon: ReactNode): ReactNode => (
    <Button
      size="icon"
      aria-label={label}
      disabledReason={to ? undefined : ''}
      onClick={() => to && setFilter('month', to)}
    >
      {icon}
    </Button>
  )
  return (
    <div className="flex gap-1">
      {step(t('earlierMonth'), months[months.indexOf(month) + 1], <ChevronLeft />)}
      <Select
        aria-label={t('month')}
        value={month}
        onChange={(event) => setFilter('month', event.target.value)}
        options={options}
        className="min-w-44"
      />
      {step(t('laterMonth'), months[months.indexOf(month) - 1], <ChevronRight />)}
    </div>
  )
}
