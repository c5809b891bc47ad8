'use client'

import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { Button, LinkButton } from '../kit/button'
import { EntryFrame, EntryStep } from './frame'

export function NotFoundPage(): ReactNode {
  const t = useTranslations('entry.notFound')
  return (
    <EntryFrame>
      <EntryStep title={t('title')} text={t('text')}>
        <LinkButton href="/app">{t('action')}</LinkButton>
      </EntryStep>
    </EntryFrame>
  )
}

export function CrashPage(): ReactNode {
  const t = useTranslations('entry.crash')
  return (
    <EntryFrame>
      <EntryStep title={t('title')} text={t('text')}>
        <Button onClick={() => window.location.reload()}>{t('action')}</Button>
      </EntryStep>
    </EntryFrame>
  )
}
