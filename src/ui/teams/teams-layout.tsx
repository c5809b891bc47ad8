'use client'

import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { Page } from '../kit/page'
import { Tabs } from '../kit/tabs'
import { rulesHref } from '../rules/href'
import { NewTeam } from './new-team'

export function TeamsLayout({ children }: { children: ReactNode }): ReactNode {
  const t = useTranslations()
  const tabs = [
    { href: '/app/teams', label: t('teams.tabs.budgets') },
    { href: rulesHref('org'), label: t('rules.titles.org') },
  ]
  return (
    <Page title={t('shell.pages.teams')} description={t('teams.description')} actions={<NewTeam />}>
      <Tabs label={t('shell.pages.teams')} tabs={tabs} />
      {children}
    </Page>
  )
}
