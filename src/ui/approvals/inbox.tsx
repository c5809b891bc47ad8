'use client'

import { CircleCheck } from 'lucide-react'
import { useTranslations } from 'next-intl'
import Link from 'next/link'
import type { ReactNode } from 'react'
import { Notice } from '../kit/notice'
import { Empty, Loaded } from '../kit/states'
import { ApprovalCard, Verdicts } from './approval-card'
import { usePendingCounts, usePendingPlaces } from './pending'
import { useDeciding } from './use-deciding'

export function Inbox(): ReactNode {
  const t = useTranslations()
  const mandates = usePendingCounts()?.mandates ?? 0
  const { choose, dialog } = useDeciding()
  return (
    <>
      {dialog}
      {mandates > 0 && (
        <Notice tone="accent" action={<Link href="/app/approvals/mandates">{t('overview.review')}</Link>}>
          {t('mandates.waiting', { count: mandates })}
        </Notice>
      )}
      <Loaded query={usePendingPlaces()}>
        {(places) =>
          places.length > 0 ? (
            places.map((place) => (
              <ApprovalCard key={place[0].place} place={place}>
                <Verdicts
                  expiresAt={place[0].expiresAt}
                  places={{ approve: place, deny: place }}
                  onChoose={(decision) => choose({ place, decision })}
                />
              </ApprovalCard>
            ))
          ) : (
            <div className="panel">
              <Empty
                icon={CircleCheck}
                title={t(mandates > 0 ? 'approvals.empty.noPayments' : 'approvals.empty.title')}
              >
                {t('approvals.empty.text')}
              </Empty>
            </div>
          )
        }
      </Loaded>
    </>
  )
}
