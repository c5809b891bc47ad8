import { formatUsdIfSet } from '@/core/money'
import type { RuleHit } from '@/policy/decision'
import { type Action, isLimit, type Rule, type RuleScope } from '@/policy/rules/rule'

/** What a rule said of a payment, as a decision stores it. An observed rule's note is what it would have done. */
export interface RuleNote {
  id: string
  name: string
  scope: RuleScope
  version: number
  action: Action['action']
  mode: Rule['mode']
  /** Of a limit that the payment would pass. */
  limitUsd?: string
  usedUsd?: string
  limitPayments?: number
  usedPayments?: number
}

export function toRuleNote({ rule, used }: RuleHit): RuleNote {
  const { id, name, scope, version, mode } = rule
  const note = { id, name, scope, version, mode, action: rule.then.action }
  if (!isLimit(rule)) return note
  const { maxMicros, maxPayments } = rule.then
  return {
    ...note,
    limitUsd: formatUsdIfSet(maxMicros),
    usedUsd: formatUsdIfSet(used?.micros),
    limitPayments: maxPayments,
    usedPayments: used?.count,
  }
}

/** Of the rules that spoke, what an audit event says. */
export function describeRules(
  notes: RuleNote[] | undefined,
): Pick<RuleNote, 'name' | 'scope' | 'action' | 'mode'>[] | undefined {
  return notes?.map(({ name, scope, action, mode }) => ({ name, scope, action, mode }))
}

/** A rule as its agent is told of it. */
export interface NamedRule {
  name: string
  scope: RuleScope
}

/** An agent never learns its team's name, even where a shared rule was named after the team. */
export function nameForAgent({ name, scope }: NamedRule, teamName: string | undefined): NamedRule {
  const words = teamName
    ?.normalize('NFKD')
    .replace(/\p{Mn}/gu, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g)
  if (scope === 'agent' || !words) return { name, scope }
  return { name: name.replace(new RegExp(`(?<![a-z0-9])${words.join('-?')}(?![a-z0-9])`, 'g'), 'team'), scope }
}
