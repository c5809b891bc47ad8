import { useTranslations } from 'next-intl'
import Link from 'next/link'
import type { ReactNode } from 'react'
import type { RuleNote } from '@/ledger/authorize/decisions'
import { useUsd } from '../format/usd'
import { rulesHref } from '../rules/href'

/** The rules that spoke on a payment, and whose they can be. */
export interface Ruled {
  agentId: string
  team: { id: string } | null
  rules?: RuleNote[]
}

export function RuleNotes({ rules = [], agentId, team }: Ruled): ReactNode {
  const t = useTranslations('decisions.rules')
  const usd = useUsd()
  if (rules.length === 0) return null
  return (
    <ul className="mt-1 space-y-1 text-[13px] wrap-anywhere text-muted">
      {rules.map(({ id, name, scope, version, mode, action, limitUsd, usedUsd, limitPayments, usedPayments }) => (
        <li key={id}>
          <Link href={rulesHref(scope, scope === 'agent' ? agentId : team?.id)} prefetch={false} className="link">
            {name}
          </Link>{' '}
          {t(`of.${scope}`, { version })} {mode === 'observe' && t(`would.${action}`)}{' '}
          {limitUsd && t('spent', { used: usd(usedUsd ?? '0'), limit: usd(limitUsd) })}{' '}
          {limitPayments !== undefined && t('counted', { used: usedPayments ?? 0, limit: limitPayments })}
        </li>
      ))}
    </ul>
  )
}
