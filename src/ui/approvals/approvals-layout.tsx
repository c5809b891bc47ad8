'use client'

import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { Page } from '../kit/page'
import { Tabs } from '../kit/tabs'

export function ApprovalsLayout({ children }: { children: ReactNode }): ReactNode {
  const t = useTranslations()
  const title = t('shell.pages.approvals')
  const tabs = [
    { href: '/app/approvals', label: t('approvals.status.pending') },
    { href: '/app/approvals/history', label: t('approvals.history') },
  ]
  return (
    <Page title={title} description={t('approvals.description')}>
      <Tabs label={title} tabs={tabs} />
      {children}
    </Page>
  )
}
