import type { RuleHit, Usage } from '../decision'
import type { Spend } from '../spend'
import { bucketsOf } from './buckets'
import { type Matcher, matcherFor } from './matches'
import { type Action, isInForce, isLimit, type Limit, type Rule, RULE_SCOPES } from './rule'

/** The rules that have something to say about a payment, enforced or observed, in an order that is not theirs. */
export function applyRules(spend: Spend, rules: readonly Rule[], usage: Usage, now: Date): RuleHit[] {
  const matches = matcherFor(spend, now)
  const hits: RuleHit[] = []
  for (const rule of rules) {
    if (!isInForce(rule, now)) continue
    const hit = isLimit(rule) ? checkLimit(rule, spend, usage, matches) : matches(rule.when) && { rule }
    if (hit) hits.push(hit)
  }
  const level = ({ rule }: RuleHit): number => RULE_SCOPES.indexOf(rule.scope)
  return hits.sort((one, other) => level(one) - level(other) || (one.rule.name < other.rule.name ? -1 : 1))
}

/** The rules among the hits that do take one of these actions, and are not merely observed. */
export function enforcing(hits: RuleHit[], ...actions: Action['action'][]): Rule[] {
  return hits.map(({ rule }) => rule).filter(({ mode, then }) => mode === 'enforce' && actions.includes(then.action))
}

function checkLimit(limit: Limit, spend: Spend, usage: Usage, matches: Matcher): RuleHit | undefined {
  if (spend.reserveMicros <= 0n) return undefined
  const { maxMicros, maxPayments } = limit.then
  for (const bucket of bucketsOf(limit, spend, matches)) {
    const used = usage.under(limit, bucket)
    const passesAmount = maxMicros !== undefined && used.micros + spend.reserveMicros > maxMicros
    const passesCount = maxPayments !== undefined && spend.isNewPayment && used.count >= maxPayments
    if (passesAmount || passesCount) return { rule: limit, used: { micros: used.micros, count: used.count } }
  }
  return undefined
}
