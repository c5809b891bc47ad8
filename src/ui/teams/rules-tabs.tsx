'use client'

import { useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { InheritedRules, RulesCard } from '../rules/rule-list'
import { RuleVersions } from '../rules/rule-versions'
import { useOrganizationHolder } from '../rules/use-rules'
import { useDisabledReason } from '../shell/viewer'
import { useTeam } from './team'

export function TeamRulesTab(): ReactNode {
  const t = useTranslations('rules')
  const holder = { scope: 'team', scopeId: useTeam().id } as const
  return (
    <>
      <RulesCard holder={holder} disabledReason={useDisabledReason('administer')} />
      <InheritedRules holder={useOrganizationHolder()} title={t('fromOrganization')} />
      <RuleVersions holder={holder} />
    </>
  )
}

export function OrganizationRulesTab(): ReactNode {
  const holder = useOrganizationHolder()
  return (
    <>
      <RulesCard holder={holder} disabledReason={useDisabledReason('administer')} />
      <RuleVersions holder={holder} />
    </>
  )
}
