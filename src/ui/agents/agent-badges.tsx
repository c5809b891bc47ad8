import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { CapBadge } from '../budget/budget-bar'
import { Badge } from '../kit/badge'
import type { AgentRow } from './agent'

export function AgentBadges({
  agent,
}: {
  agent: Pick<AgentRow, 'status' | 'capLevel' | 'team' | 'memberHasNoCap' | 'walletMode' | 'walletAddress'>
}): ReactNode {
  const t = useTranslations('agents.status')
  if (agent.status === 'archived') return <Badge>{t('archived')}</Badge>
  return (
    <span className="inline-flex flex-wrap gap-1.5">
      {agent.status === 'frozen' && <Badge tone="bad">{t('frozen')}</Badge>}
      {agent.team?.frozen && <Badge tone="bad">{t('teamFrozen')}</Badge>}
      {agent.memberHasNoCap && <Badge tone="warn">{t('noCap')}</Badge>}
      {agent.walletMode === 'gateway' && !agent.walletAddress ? (
        <Badge tone="warn">{t('noAddress')}</Badge>
      ) : (
        <CapBadge level={agent.capLevel} />
      )}
    </span>
  )
}
