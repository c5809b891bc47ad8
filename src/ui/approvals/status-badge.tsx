import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { Badge } from '../kit/badge'
import type { Approval } from './pending'

const TONES = { pending: 'warn', approved: 'good', denied: 'bad', expired: 'neutral' } as const

export function ApprovalBadge({ status }: Pick<Approval, 'status'>): ReactNode {
  const t = useTranslations('approvals.status')
  return <Badge tone={TONES[status]}>{t(status)}</Badge>
}
