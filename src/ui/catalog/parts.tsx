import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { InertText } from '../format/unverified'
import type { Messages } from '../i18n/messages'
import { Badge } from '../kit/badge'
import type { SellerRow } from './seller'

const STATUS_TONES = { candidate: 'neutral', listed: 'good', suspended: 'bad' } as const

export function SellerBadges({ status, changedPayees, problem }: SellerRow): ReactNode {
  const t = useTranslations('catalog')
  return (
    <>
      <Badge tone={STATUS_TONES[status]}>{t(`statuses.${status}`)}</Badge>
      {changedPayees.length > 0 && <Badge tone="bad">{t('changed.badge')}</Badge>}
      {problem && <Badge tone="warn">{t('checkFailed')}</Badge>}
    </>
  )
}

/** The server's message has the particulars, in English, and may quote the other side. */
export function ProblemText({ code, message }: { code: string; message?: string }): ReactNode {
  const t = useTranslations('catalog.problems')
  const key = code as keyof Messages['catalog']['problems']
  return (
    <>
      {t.has(key) ? t(key) : code}
      {message && (
        <span lang="en" className="block text-[13px]">
          <InertText text={message} />
        </span>
      )}
    </>
  )
}
