import { useQuery } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import Link from 'next/link'
import type { ReactNode } from 'react'
import { useTRPC } from '../api/client'
import { Notice } from '../kit/notice'

const REFRESH_MS = 5000

export function RestoredBanner(): ReactNode {
  const t = useTranslations('shell')
  const query = useTRPC().organization.get.queryOptions(undefined, { refetchInterval: REFRESH_MS })
  const waits = useQuery(query).data?.restoreWaitsFor
  return (
    <Notice tone="bad" action={<Link href="/app/settings">{t('frozenAction')}</Link>}>
      <p>
        {t('restored.text')} {waits && t(waits.length > 0 ? 'restored.waiting' : 'restored.ready')}
      </p>
      {waits && waits.length > 0 && (
        <ul className="mt-1 list-disc pl-5">
          {waits.map((wait) => (
            <li key={wait}>{t(`restored.waits.${wait}`)}</li>
          ))}
        </ul>
      )}
      <p className="mt-1">{t('restored.review')}</p>
    </Notice>
  )
}
