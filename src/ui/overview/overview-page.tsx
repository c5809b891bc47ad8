'use client'

import { useQuery } from '@tanstack/react-query'
import { ArrowRight } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { MONEY_KINDS } from '@/core/money'
import { LIVE, useTRPC } from '../api/client'
import { BudgetCard } from '../budget/budget-card'
import { LinkButton } from '../kit/button'
import { useChoiceFilter } from '../kit/filters'
import { Page } from '../kit/page'
import { Loaded } from '../kit/states'
import { SavingsCard } from '../savings/savings-card'
import { useRefusal } from '../shell/viewer'
import { Banners } from './banners'
import { ActivityCard, SpendCard, WaitingCard } from './cards'
import { MoneySwitch } from './money-switch'
import { NearestCaps } from './nearest-caps'

const FIRST_STEPS = ['create', 'connect', 'approve'] as const

function FirstSteps(): ReactNode {
  const t = useTranslations('overview.start')
  return (
    <section className="panel p-5 sm:p-8">
      <h2 className="text-lg font-semibold tracking-tight">{t('title')}</h2>
      <p className="mt-1 max-w-xl text-muted">{t('text')}</p>
      <ol className="my-6 grid gap-4 md:grid-cols-3">
        {FIRST_STEPS.map((step, index) => (
          <li key={step} className="rounded-lg border bg-canvas p-4">
            <span className="mb-3 grid size-6 place-items-center rounded-full bg-accent-soft text-xs font-medium text-accent-ink">
              {index + 1}
            </span>
            <h3 className="font-medium">{t(`${step}.title`)}</h3>
            <p className="mt-1 text-muted">{t(`${step}.text`)}</p>
          </li>
        ))}
      </ol>
      <LinkButton variant="primary" href="/app/onboarding">
        {t('action')}
        <ArrowRight />
      </LinkButton>
    </section>
  )
}

export function OverviewPage(): ReactNode {
  const t = useTranslations()
  const query = useQuery(useTRPC().overview.get.queryOptions(undefined, LIVE))
  // The two kinds of money are never added together.
  const kinds = MONEY_KINDS.filter((kind) => query.data?.today[kind])
  const money = useChoiceFilter('money', kinds) ?? kinds[0]
  const switcher = money && kinds.length > 1 && <MoneySwitch money={money} />
  const showsSavings = !useRefusal('readAll')
  return (
    <Page title={t('shell.pages.overview')} actions={switcher}>
      <Loaded query={query}>
        {(overview) => {
          const today = money && overview.today[money]
          return (
            <>
              <Banners {...overview} />
              {today ? (
                <div className="grid grid-cols-1 gap-4 md:grid-cols-2">
                  <WaitingCard {...overview} />
                  <BudgetCard title={t('budget.today')} budget={today} />
                  <div className="flex min-w-0 flex-col gap-4">
                    <ActivityCard {...overview} place={showsSavings ? 'aboveSavings' : 'alone'} />
                    {showsSavings && <SavingsCard money={today.money} />}
                  </div>
                  <div className="flex min-w-0 flex-col gap-4">
                    <NearestCaps {...overview} />
                    <SpendCard {...overview} money={today.money} />
                  </div>
                </div>
              ) : (
                <FirstSteps />
              )}
            </>
          )
        }}
      </Loaded>
    </Page>
  )
}
