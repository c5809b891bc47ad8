import type { z } from 'zod'
import { MAX_RULES_PER_SCOPE, type RuleDraft, type RuleScope } from '@/policy/rules/rule'
import { ruleSchema } from '@/policy/rules/schema'
import { findMisplacement } from '../rules/change-rules'
import { keyedListOf } from './lists'

/** In a config file, `when.members` holds emails. Whoever saves the rule puts ids in their place. */
export function mapMembers(rule: RuleDraft, map: (member: string) => string): RuleDraft {
  const { members } = rule.when
  return members ? { ...rule, when: { ...rule.when, members: [...new Set(members.map(map))] } } : rule
}

export function rulesSchema(scope: RuleScope): z.ZodType<RuleDraft[]> {
  const placedRule = ruleSchema.transform((rule, ctx) => {
    const misplaced = findMisplacement(rule, scope)
    if (misplaced) ctx.addIssue({ code: 'custom', ...misplaced })
    return mapMembers(rule, (email) => email.trim().toLowerCase())
  })
  return keyedListOf(placedRule, { key: 'name', most: MAX_RULES_PER_SCOPE, what: 'rules' })
}
