'use client'

import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { Page } from '../kit/page'
import { Tabs } from '../kit/tabs'

const TABS = ['people', 'payees', 'stripe', 'cdp', 'notifications', 'webhook', 'account'] as const

export function SettingsLayout({ children }: { children: ReactNode }): ReactNode {
  const t = useTranslations()
  const tabs = [
    { href: '/app/settings', label: t('settings.tabs.organization') },
    ...TABS.map((tab) => ({ href: `/app/settings/${tab}`, label: t(`settings.tabs.${tab}`) })),
  ]
  return (
    <Page title={t('shell.pages.settings')}>
      <Tabs label={t('shell.pages.settings')} tabs={tabs} />
      {children}
    </Page>
  )
}
