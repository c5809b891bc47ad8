import { skipToken, useQuery } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { useWatch } from 'react-hook-form'
import { policySchema, type PolicyView } from '@/rails/policy'
import { useTRPC } from '../../api/client'
import { Backtest, ONCE, usePaused } from '../../backtest/backtest'
import { type PolicyValues, toPolicy, toPolicyValues } from './policy-values'

/** Tries the form's policy, once it differs from the one that is `saved`. */
export function PolicyBacktest({ id, saved }: { id: string; saved: PolicyView }): ReactNode {
  const t = useTranslations('backtest.policy')
  const draft = toPolicy(useWatch() as PolicyValues, saved)
  const isChanged = JSON.stringify(draft) !== JSON.stringify(toPolicy(toPolicyValues(saved), saved))
  const idle = !isChanged ? t('unchanged') : policySchema.safeParse(draft).success ? undefined : t('incomplete')
  const policy = usePaused(idle ? undefined : draft)
  const query = useQuery(useTRPC().agents.backtestPolicy.queryOptions(policy ? { id, policy } : skipToken, ONCE))
  return <Backtest query={query} idle={idle} help={t('help')} />
}
