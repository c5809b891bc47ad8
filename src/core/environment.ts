import { z } from 'zod'
import { fault } from './errors'
import { describeIssues } from './schemas'

export type Environment = Record<string, string | undefined>

export const httpUrlSchema = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' })

/** An address that paths are added to. It may have a path of its own, and loses any trailing slash. */
export const baseUrlSchema = httpUrlSchema
  .max(2000)
  .refine((url) => !/^[^/]*\/\/[^/]*@|[?#]/.test(url), 'must have no user name, query or fragment')
  .transform((url) => new URL(url).href.replace(/\/+$/, ''))

/** Reads settings by their schema. A blank one counts as unset. */
export function readEnvironment<Schema extends z.ZodType>(schema: Schema, environment: Environment): z.output<Schema> {
  const given = Object.entries(environment).map(([name, value]) => [name, value?.trim() || undefined])
  const parsed = schema.safeParse(Object.fromEntries(given))
  if (!parsed.success) throw fault('invalid', 'invalid_setting', describeIssues(parsed.error))
  return parsed.data
}
