import { expect, test } from 'vitest'
import { findMisplacement } from '@/features/rules/change-rules'
import { RULE_SCOPES } from '@/policy/rules/rule'
import { ruleSchema } from '@/policy/rules/schema'
import { toRuleInput, toRuleValues } from './rule-values'
import { TEMPLATES, TEMPLATES_BY_SCOPE } from './templates'

test.each(RULE_SCOPES)('each template for the scope %s fills the form with a rule that can be saved there', (scope) => {
  for (const name of TEMPLATES_BY_SCOPE[scope]) {
    const saved = ruleSchema.parse(toRuleInput(toRuleValues(TEMPLATES[name])))
    expect(saved, name).toEqual(ruleSchema.parse(TEMPLATES[name]))
    expect(findMisplacement(saved, scope), name).toBeUndefined()
  }
})
