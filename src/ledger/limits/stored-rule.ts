import type { Rule } from '@/policy/rules/rule'
import { ruleSchema } from '@/policy/rules/schema'

/** A row of `rules`, from Prisma or as JSON. */
export type StoredRule = Pick<Rule, 'id' | 'scope' | 'scopeId' | 'version'> & {
  definition: unknown
  countsFrom: Date | string
}

export function toRule({ id, scope, scopeId, version, definition, countsFrom }: StoredRule): Rule {
  return { ...ruleSchema.parse(definition), id, scope, scopeId, version, countsFrom: new Date(countsFrom) }
}
