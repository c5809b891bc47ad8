import { useTranslations } from 'next-intl'
import Link from 'next/link'
import type { ReactNode } from 'react'
import { StillExposed } from '../exposure/exposure'
import { Notice } from '../kit/notice'
import { RestoredBanner } from './restored-banner'
import { useViewer } from './viewer'

export function FrozenBanner(): ReactNode {
  const t = useTranslations('shell')
  const { frozenAt, restoredAt } = useViewer().organization
  if (!frozenAt) return null
  if (restoredAt) return <RestoredBanner />
  return (
    <Notice tone="bad" action={<Link href="/app/settings">{t('frozenAction')}</Link>}>
      {t('frozen')} <StillExposed />
    </Notice>
  )
}
