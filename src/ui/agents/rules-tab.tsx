'use client'

import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { InheritedRules, RulesCard } from '../rules/rule-list'
import { RuleVersions } from '../rules/rule-versions'
import { useOrganizationHolder } from '../rules/use-rules'
import { useAgent, useAgentDisabledReason } from './agent'

export function AgentRulesTab(): ReactNode {
  const t = useTranslations('rules')
  const { id, team } = useAgent()
  const holder = { scope: 'agent', scopeId: id } as const
  return (
    <>
      <RulesCard holder={holder} disabledReason={useAgentDisabledReason()} />
      {team && (
        <InheritedRules holder={{ scope: 'team', scopeId: team.id }} title={t('fromTeam', { name: team.name })} />
      )}
      <InheritedRules holder={useOrganizationHolder()} title={t('fromOrganization')} />
      <RuleVersions holder={holder} />
    </>
  )
}
