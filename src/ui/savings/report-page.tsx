'use client'

import { keepPreviousData, useQuery } from '@tanstack/react-query'
import { PiggyBank } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import type { SavingsReport } from '@/features/savings/view'
import { useTRPC } from '../api/client'
import { LinkButton } from '../kit/button'
import { MonthPicker, useMonthFilter } from '../kit/month-picker'
import { Notice } from '../kit/notice'
import { Page } from '../kit/page'
import { Empty, Loaded, withoutPlaceholder } from '../kit/states'
import { MoneySwitch, useMoneyFilter } from '../overview/money-switch'
import { Permitted } from '../shell/permitted'
import { useRefusal } from '../shell/viewer'
import { BreakdownCard, LargestCard, LeftOutCard } from './breakdown'
import { Coverage, FigureCards } from './figures'
import { MethodCard } from './method-card'

function Findings({ report }: { report: SavingsReport }): ReactNode {
  const t = useTranslations('savings')
  if (!report.isComplete) return <Notice tone="accent">{t('reduced')}</Notice>
  if (report.largest.length + report.leftOut.length === 0) {
    return (
      <div className="panel">
        <Empty
          icon={PiggyBank}
          title={t('empty.title')}
          action={<LinkButton href="/app/agents">{t('empty.action')}</LinkButton>}
        >
          {t('empty.text')}
        </Empty>
      </div>
    )
  }
  return (
    <>
      <div className="grid grid-cols-1 gap-4 md:grid-cols-2">
        <BreakdownCard report={report} />
        <LargestCard report={report} />
      </div>
      {report.leftOut.length > 0 && <LeftOutCard report={report} />}
    </>
  )
}

export function ReportPage(): ReactNode {
  const t = useTranslations()
  const asked = { month: useMonthFilter(), money: useMoneyFilter() }
  const enabled = !useRefusal('readAll')
  const query = useQuery(useTRPC().savings.report.queryOptions(asked, { enabled, placeholderData: keepPreviousData }))
  const money = asked.money ?? query.data?.money
  const pickers = enabled && (
    <>
      {query.data?.isComplete !== false && <MonthPicker month={asked.month} first={query.data?.firstMonth} />}
      {money && <MoneySwitch money={money} />}
    </>
  )
  return (
    <Page title={t('shell.pages.report')} description={t('savings.description')} actions={pickers}>
      <Permitted permission="readAll">
        <Loaded query={withoutPlaceholder(query)}>
          {(report) => (
            <>
              <FigureCards report={report} />
              <Coverage report={report} />
              <Findings report={report} />
              <MethodCard version={report.methodVersion} />
            </>
          )}
        </Loaded>
      </Permitted>
    </Page>
  )
}
