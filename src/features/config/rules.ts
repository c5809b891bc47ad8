import type { z } from 'zod'
import { CHAT_RULE_PREFIX, isLimit, MAX_RULES_PER_SCOPE, type RuleDraft, type RuleScope } from '@/policy/rules/rule'
import { ruleSchema } from '@/policy/rules/schema'
import { keyedListOf } from './lists'

/** In a config file, `when.members` holds emails. Whoever saves the rule puts ids in their place. */
export function mapMembers(rule: RuleDraft, map: (member: string) => string): RuleDraft {
  const { members } = rule.when
  return members ? { ...rule, when: { ...rule.when, members: [...new Set(members.map(map))] } } : rule
}

export function rulesSchema(scope: RuleScope): z.ZodType<RuleDraft[]> {
  const placedRule = ruleSchema.transform((rule, ctx) => {
    const refuse = (path: string[], message: string): void => ctx.addIssue({ code: 'custom', path, message })
    if (rule.name.startsWith(CHAT_RULE_PREFIX))
      refuse(['name'], `"${CHAT_RULE_PREFIX}" begins only the rules that an agent adds itself`)
    if (scope === 'agent' && isLimit(rule) && !['total', 'host', 'payee'].includes(rule.then.per)) {
      refuse(['then', 'per'], "an agent's own limit counts per total, host or payee")
    }
    return mapMembers(rule, (email) => email.trim().toLowerCase())
  })
  return keyedListOf(placedRule, { key: 'name', most: MAX_RULES_PER_SCOPE, what: 'rules' })
}
