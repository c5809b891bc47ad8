import { Ban, Hand, ShieldAlert } from 'lucide-react'
import { useTranslations } from 'next-intl'
import Link from 'next/link'
import type { ReactNode } from 'react'
import { HOLD_CODES } from '@/core/reasons'
import { useUsd } from '../format/usd'
import { type ExplainedCode, REMEDIES, remedyHref } from './reason-codes'

export interface Reason {
  code: string
  limitUsd?: string | null
  usedUsd?: string | null
}

/** The reasons in a few words each, for a row of a list. */
export function useReasonTitles(): (codes: string[]) => string {
  const t = useTranslations('reasons')
  return (codes) => codes.map((code) => t(`${code as ExplainedCode}.title`)).join(' · ')
}

export function holdReasons(holds: string[], thresholdUsd?: string | null): Reason[] {
  return holds.map((code) => ({ code, limitUsd: code === 'threshold' ? thresholdUsd : undefined }))
}

function ReasonIcon({ code }: { code: ExplainedCode }): ReactNode {
  if (code === 'instruction_like_description') return <ShieldAlert className="mt-0.5 text-bad" />
  return HOLD_CODES.some((hold) => hold === code) ? (
    <Hand className="mt-0.5 text-warn" />
  ) : (
    <Ban className="mt-0.5 text-bad" />
  )
}

export function Reasons({ reasons, agentId }: { reasons: Reason[]; agentId: string }): ReactNode {
  const t = useTranslations()
  const usd = useUsd()
  return (
    <ul className="space-y-3">
      {reasons.map(({ limitUsd, usedUsd, ...reason }) => {
        const code = reason.code as ExplainedCode
        const remedy = REMEDIES[code]
        return (
          <li key={code} className="flex gap-2.5">
            <ReasonIcon code={code} />
            <div className="min-w-0">
              <p className="font-medium">{t(`reasons.${code}.title`)}</p>
              <p className="text-muted">
                {t(`reasons.${code}.text`)} {limitUsd && t('decisions.limit', { limit: usd(limitUsd) })}{' '}
                {usedUsd && t('decisions.used', { used: usd(usedUsd) })}{' '}
                {remedy && (
                  <Link href={remedyHref(remedy, agentId)} prefetch={false} className="link">
                    {t(`decisions.remedies.${remedy}`)}
                  </Link>
                )}
              </p>
            </div>
          </li>
        )
      })}
    </ul>
  )
}
