'use client'

import { CircleCheck } from 'lucide-react'
import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { Empty, Loaded } from '../kit/states'
import { ApprovalCard, Verdicts } from './approval-card'
import { usePendingPlaces } from './pending'
import { useDeciding } from './use-deciding'

export function Inbox(): ReactNode {
  const t = useTranslations('approvals.empty')
  const { choose, dialog } = useDeciding()
  return (
    <>
      {dialog}
      <Loaded query={usePendingPlaces()}>
        {(places) =>
          places.length > 0 ? (
            places.map((place) => (
              <ApprovalCard key={place[0].place} place={place}>
                <Verdicts expiresAt={place[0].expiresAt} approves={place} denies={place} choose={choose} />
              </ApprovalCard>
            ))
          ) : (
            <div className="panel">
              <Empty icon={CircleCheck} title={t('title')}>
                {t('text')}
              </Empty>
            </div>
          )
        }
      </Loaded>
    </>
  )
}
