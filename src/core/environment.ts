import { z } from 'zod'
import { fault } from './errors'
import { describeIssues } from './schemas'

export type Environment = Record<string, string | undefined>

export const httpUrlSchema = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' })

/** Reads settings by their schema. A blank one counts as unset. */
export function readEnvironment<Schema extends z.ZodType>(schema: Schema, environment: Environment): z.output<Schema> {
  const given = Object.entries(environment).map(([name, value]) => [name, value?.trim() || undefined])
  const parsed = schema.safeParse(Object.fromEntries(given))
  if (!parsed.success) throw fault('invalid', 'invalid_setting', describeIssues(parsed.error))
  return parsed.data
}
