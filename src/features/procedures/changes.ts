import { isDeepStrictEqual } from 'node:util'

export interface Change {
  field: string
  /** Null where the field was not set. */
  from: unknown
  to: unknown
}

/** The fields in which two views differ, for an audit event. */
export function changesBetween<View extends object>(before: View, after: View): Change[] {
  return (Object.keys(after) as (keyof View & string)[])
    .map((field) => ({ field, from: before[field] ?? null, to: after[field] ?? null }))
    .filter(({ from, to }) => !isDeepStrictEqual(from, to))
}
