import { formatUsdIfSet } from '@/core/money'
import type { Action, Conditions, LimitAction, RuleDraft } from './rule'

export type ConditionsView = Omit<Conditions, 'minMicros' | 'maxMicros'> & { minUsd?: string; maxUsd?: string }
export type ActionView = Exclude<Action, LimitAction> | (Omit<LimitAction, 'maxMicros'> & { maxUsd?: string })

/** A rule as every interface shows it, and as it is stored. `ruleSchema` reads it back. */
export interface RuleDefinition {
  name: string
  when: ConditionsView
  then: ActionView
  mode: RuleDraft['mode']
  expiresAt?: string
}

function toActionView(then: Action): ActionView {
  if (then.action !== 'limit') return then
  const { maxMicros, ...others } = then
  return { ...others, maxUsd: formatUsdIfSet(maxMicros) }
}

export function toRuleDefinition({ name, when, then, mode, expiresAt }: RuleDraft): RuleDefinition {
  const { minMicros, maxMicros, ...others } = when
  return {
    name,
    when: { ...others, minUsd: formatUsdIfSet(minMicros), maxUsd: formatUsdIfSet(maxMicros) },
    then: toActionView(then),
    mode,
    expiresAt: expiresAt?.toISOString(),
  }
}
