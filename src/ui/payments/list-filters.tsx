import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { MoneyKind } from '@/core/networks'
import { addMs, DAY_MS, startOf } from '@/core/time'
import type { Method } from '@/policy/policy'
import { useAgentOptions } from '../agents/agent'
import { OFFERED_METHODS } from '../agents/policy/policy-values'
import { SelectFilter, useChoiceFilter, useTextFilter } from '../kit/filters'

// The filters that several lists share.

export const MONEY_KINDS: MoneyKind[] = ['real', 'test']

const PERIOD_DAYS = { today: 1, week: 7, month: 30 }
const PERIODS = Object.keys(PERIOD_DAYS) as (keyof typeof PERIOD_DAYS)[]

function startOfLastDays(days: number): string {
  return addMs(startOf(new Date(), DAY_MS), (1 - days) * DAY_MS).toISOString()
}

export function useListFilters(): { agentId?: string; money?: MoneyKind; from?: string } {
  const period = useChoiceFilter('period', PERIODS)
  return {
    agentId: useTextFilter('agent'),
    money: useChoiceFilter('money', MONEY_KINDS),
    from: period && startOfLastDays(PERIOD_DAYS[period]),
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
  const options = PERIODS.map((value) => ({ value, label: t(`periods.${value}`) }))
  return <SelectFilter name="period" label={t('period')} any={t('anyTime')} options={options} />
}
