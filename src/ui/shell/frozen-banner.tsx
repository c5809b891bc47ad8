import { useTranslations } from 'next-intl'
import Link from 'next/link'
import type { ReactNode } from 'react'
import { StillExposed } from '../exposure/exposure'
import { Notice } from '../kit/notice'
import { useViewer } from './viewer'

export function FrozenBanner(): ReactNode {
  const t = useTranslations('shell')
  if (!useViewer().organization.frozenAt) return null
  return (
    <Notice tone="bad" action={<Link href="/app/settings">{t('frozenAction')}</Link>}>
      {t('frozen')} <StillExposed />
    </Notice>
  )
}
