import { Ban, Eye, Hand, ShieldAlert, TriangleAlert } from 'lucide-react'
import { useTranslations } from 'next-intl'
import Link from 'next/link'
import type { ReactNode } from 'react'
import { HOLD_CODES } from '@/core/reasons'
import type { RuleNote } from '@/ledger/authorize/decisions'
import { useUsd } from '../format/usd'
import { Detail } from '../kit/table'
import { type ExplainedCode, REMEDIES, remedyHref } from './reason-codes'
import { type Ruled, RuleNotes } from './rule-notes'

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

const CODES_BY_ACTION = {
  deny: 'rule_denied',
  limit: 'rule_limit_exceeded',
  require_approval: 'rule',
  warn: 'warnings',
}

/** Under which reason or remark a rule is listed. */
function headingOf({ mode, action }: Pick<RuleNote, 'mode' | 'action'>): string {
  return mode === 'observe' ? 'observed' : CODES_BY_ACTION[action]
}

const REMARKS = [
  { heading: 'warnings', icon: <TriangleAlert className="mt-0.5 text-warn" /> },
  { heading: 'observed', icon: <Eye className="mt-0.5 text-muted" /> },
] as const

/** Each reason with the rules behind it, then the rules that spoke without stopping anything. */
export function Reasons({ reasons, ruled }: { reasons: Reason[]; ruled: Ruled }): ReactNode {
  const { agentId, team, rules = [] } = ruled
  const under = (heading: string): RuleNote[] => rules.filter((rule) => headingOf(rule) === heading)
  const remarks = REMARKS.filter(({ heading }) => under(heading).length > 0)
  const t = useTranslations()
  const usd = useUsd()
  return (
    <ul className="space-y-3 empty:hidden">
      {reasons.map(({ limitUsd, usedUsd, ...reason }) => {
        const code = reason.code as ExplainedCode
        const remedy = REMEDIES[code]
        return (
          <li key={code} className="flex gap-2.5">
            <ReasonIcon code={code} />
            <div className="min-w-0">
              <p className="font-medium">{t(`reasons.${code}.title`)}</p>
              <p className="text-muted">
                {t(`reasons.${code}.text`)}{' '}
                {limitUsd &&
                  t(code === 'threshold' ? 'approvals.threshold' : 'decisions.limit', { limit: usd(limitUsd) })}{' '}
                {usedUsd && t('decisions.used', { used: usd(usedUsd) })}{' '}
                {remedy && (
                  <Link href={remedyHref(remedy, agentId)} prefetch={false} className="link">
                    {t(`decisions.remedies.${remedy}`)}
                  </Link>
                )}
              </p>
              <RuleNotes agentId={agentId} team={team} rules={under(code)} />
            </div>
          </li>
        )
      })}
      {remarks.map(({ heading, icon }) => (
        <li key={heading} className="flex gap-2.5">
          {icon}
          <div className="min-w-0">
            <p className="font-medium">{t(`decisions.rules.${heading}`)}</p>
            <RuleNotes agentId={agentId} team={team} rules={under(heading)} />
          </div>
        </li>
      ))}
    </ul>
  )
}

/** The names of the rules that spoke, for a row of a list. */
export function RuleNames({ rules = [] }: { rules?: Pick<RuleNote, 'name' | 'mode' | 'action'>[] }): ReactNode {
  const t = useTranslations('decisions.rules')
  const groupOf = ({ mode, action }: (typeof rules)[number]): string =>
    mode === 'observe' ? 'namedObserved' : action === 'warn' ? 'namedWarnings' : 'named'
  return (['named', 'namedWarnings', 'namedObserved'] as const).map((key) => {
    const names = rules
      .filter((rule) => groupOf(rule) === key)
      .map(({ name }) => name)
      .join(', ')
    return names && <Detail key={key}>{t(key, { names })}</Detail>
  })
}
