import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { Method } from '@/core/methods'
import { MONEY_KINDS, type MoneyKind } from '@/core/money'
import { type Month, monthOf, monthSchema, spanOf } from '@/core/month'
import { addMs, DAY_MS, startOf } from '@/core/time'
import { useAgentOptions } from '../agents/agent'
import { OFFERED_METHODS } from '../agents/policy/policy-values'
import { SelectFilter, useChoiceFilter, useTextFilter } from '../kit/filters'
import { useMonthOptions } from '../kit/month-picker'
import { useViewer } from '../shell/viewer'

// The filters that several lists share.

const PERIOD_DAYS = { today: 1, week: 7, month: 30 }
const PERIODS = Object.keys(PERIOD_DAYS) as (keyof typeof PERIOD_DAYS)[]

function startOfLastDays(days: number): string {
  return addMs(startOf(new Date(), DAY_MS), (1 - days) * DAY_MS).toISOString()
}

interface Period {
  from?: string
  to?: string
}

function usePeriodMonth(): Month | undefined {
  return monthSchema.safeParse(useTextFilter('period')).data
}

/** The last few days, or a month in UTC, as the statement and the savings report cut it. */
export function usePeriod(): Period {
  const days = useChoiceFilter('period', PERIODS)
  const month = usePeriodMonth()
  if (!month) return { from: days && startOfLastDays(PERIOD_DAYS[days]) }
  const { from, until } = spanOf(month)
  return { from: from.toISOString(), to: until.toISOString() }
}

export function useListFilters(): Period & { agentId?: string; money?: MoneyKind } {
  return {
    agentId: useTextFilter('agent'),
    money: useChoiceFilter('money', MONEY_KINDS),
    ...usePeriod(),
  }
}

export function AgentFilter(): ReactNode {
  const t = useTranslations()
  return <SelectFilter name="agent" label={t('facts.agent')} any={t('filters.anyAgent')} options={useAgentOptions()} />
}

export function MoneyFilter(): ReactNode {
  const t = useTranslations()
  const options = MONEY_KINDS.map((value) => ({ value, label: t(`common.money.${value}`) }))
  return <SelectFilter name="money" label={t('filters.money')} any={t('filters.anyMoney')} options={options} />
}

export function useMethodFilter(): Method | undefined {
  return useChoiceFilter('method', OFFERED_METHODS)
}

export function MethodFilter(): ReactNode {
  const t = useTranslations()
  const options = OFFERED_METHODS.map((value) => ({ value, label: t(`methods.${value}`) }))
  return <SelectFilter name="method" label={t('facts.method')} any={t('filters.anyMethod')} options={options} />
}

export function PeriodFilter(): ReactNode {
  const t = useTranslations('filters')
  const first = monthOf(new Date(useViewer().organization.createdAt))
  const months = useMonthOptions(first, usePeriodMonth() ?? first)
  const options = [...PERIODS.map((value) => ({ value, label: t(`periods.${value}`) })), ...months]
  return <SelectFilter name="period" label={t('period')} any={t('anyTime')} options={options} />
}
