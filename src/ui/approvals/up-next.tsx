import { ArrowRight } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { LinkButton } from '../kit/button'
import { usePendingCounts, usePendingGroups } from './pending'

/** On the page of something that is decided, it leads to what has waited longest. Payments expire before mandates do. */
export function UpNext(): ReactNode {
  const t = useTranslations('approvals.next')
  const count = usePendingCounts()?.count
  const groups = usePendingGroups().data
  if (!count || !groups) return null
  const [oldest] = groups
  return (
    <div className="flex flex-wrap items-center justify-between gap-x-4 gap-y-2 panel py-2.5 pr-2.5 pl-4 sm:pl-5">
      <p className="font-medium">{t('waiting', { count })}</p>
      <LinkButton variant="primary" href={oldest ? `/app/approvals/${oldest[0].id}` : '/app/approvals/mandates'}>
        {t('review')}
        <ArrowRight />
      </LinkButton>
    </div>
  )
}
