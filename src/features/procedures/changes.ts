import { isDeepStrictEqual } from 'node:util'
import { z } from 'zod'

export const changeSchema = z.object({
  field: z.string(),
  /** Null where the field was not set. */
  from: z.unknown(),
  to: z.unknown(),
})
export type Change = z.infer<typeof changeSchema>

/** The fields in which two views differ, for an audit event. */
export function changesBetween<View extends object>(before: View, after: View): Change[] {
  return (Object.keys(after) as (keyof View & string)[])
    .map((field) => ({ field, from: before[field] ?? null, to: after[field] ?? null }))
    .filter(({ from, to }) => !isDeepStrictEqual(from, to))
}
