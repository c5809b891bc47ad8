import type { RuleScope } from '@/policy/rules/rule'

/** The page that lists a holder's rules. */
export function rulesHref(scope: RuleScope, scopeId?: string | null): string {
  if (scope === 'agent') return `/app/agents/${scopeId}/rules`
  if (scope === 'org') return '/app/teams/rules'
  return scopeId ? `/app/teams/${scopeId}/rules` : '/app/teams'
}
