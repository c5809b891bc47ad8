import type { Window } from '@/core/time'
import type { LimitGroup, RuleScope } from '@/policy/rules/rule'
import type { RuleDefinition } from '@/policy/rules/schema'

function cap(name: string, maxUsd: string, window: Window, per: LimitGroup): RuleDefinition {
  return { name, when: {}, then: { action: 'limit', maxUsd, window, per }, mode: 'enforce' }
}

export const TEMPLATES = {
  weeklyCap: cap('weekly-cap', '25.00', 'week', 'total'),
  sellerCap: cap('cap-per-seller', '5.00', 'day', 'host'),
  newPayee: {
    name: 'large-to-new-payee',
    when: { minUsd: '5.00', firstPaymentToPayee: true },
    then: { action: 'require_approval' },
    mode: 'enforce',
  },
  teamCap: cap('monthly-cap', '500.00', 'month', 'total'),
  personCap: cap('cap-per-person', '100.00', 'month', 'member'),
  hostCap: cap('cap-per-host', '100.00', 'month', 'host'),
  organizationCap: cap('monthly-cap', '2000.00', 'month', 'total'),
  eachTeamCap: cap('cap-per-team', '500.00', 'month', 'team'),
} satisfies Record<string, RuleDefinition>

export type TemplateName = keyof typeof TEMPLATES

export const TEMPLATES_BY_SCOPE: Record<RuleScope, TemplateName[]> = {
  agent: ['weeklyCap', 'sellerCap', 'newPayee'],
  team: ['teamCap', 'personCap', 'hostCap'],
  org: ['organizationCap', 'eachTeamCap'],
}
