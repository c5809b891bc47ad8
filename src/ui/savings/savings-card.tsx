import { useQuery } from '@tanstack/react-query'
import { useTranslations } from 'next-intl'
import Link from 'next/link'
import type { ReactNode } from 'react'
import type { MoneyKind } from '@/core/money'
import { MINUTE_MS } from '@/core/time'
import { FIGURES } from '@/features/savings/method'
import { useTRPC } from '../api/client'
import { Money } from '../format/money'

/** Of one height while it loads or fails, so that the overview never grows a scroll. */
export function SavingsCard({ money }: { money: MoneyKind }): ReactNode {
  const t = useTranslations()
  const { data, error } = useQuery(useTRPC().savings.summary.queryOptions({ money }, { refetchInterval: MINUTE_MS }))
  return (
    <section
      aria-label={t('savings.card.title')}
      aria-busy={(!data && !error) || undefined}
      className="space-y-2 panel px-4 py-3.5 sm:px-5"
    >
      <div className="flex items-center justify-between gap-4">
        <h2 className="font-semibold">{t('savings.card.title')}</h2>
        <Link
          href={`/app/report?money=${money}`}
          className="reach text-[13px] font-medium text-accent-ink hover:underline"
        >
          {t('savings.card.open')}
        </Link>
      </div>
      <dl className="grid grid-cols-2 gap-4">
        {FIGURES.map((figure) => (
          <div key={figure}>
            <dt className="text-xs text-muted">{t(`savings.card.${figure}`)}</dt>
            <dd className="min-h-7 text-lg font-semibold">
              {data ? (
                <Money usd={data[`${figure}Usd`]} money={money} />
              ) : (
                <span className="text-sm font-normal text-muted">
                  {t(error ? 'common.loadFailed' : 'common.loading')}
                </span>
              )}
            </dd>
          </div>
        ))}
      </dl>
    </section>
  )
}
