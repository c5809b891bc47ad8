import { z } from 'zod'
import { hostOf, permitsHost, withoutPort } from '@/core/hosts'
import { hostEntrySchema } from '@/core/schemas'

export interface AllowedHost {
  entry: string
  anyPort: boolean
}

const ANY_PORT = /:\*$/

/** Host entries as a policy writes them, where `:*` also stands for every port. */
export const allowedHostsSchema = z
  .string()
  .transform((list) =>
    list
      .split(/[\s,]+/)
      .filter(Boolean)
      .map((typed) => ({ entry: typed.replace(ANY_PORT, ''), anyPort: ANY_PORT.test(typed) })),
  )
  .pipe(z.array(z.object({ entry: hostEntrySchema, anyPort: z.boolean() })) as z.ZodType<AllowedHost[], AllowedHost[]>)

export function isAllowedHost(allowed: AllowedHost[], url: URL): boolean {
  const host = hostOf(url)
  return allowed.some(({ entry, anyPort }) => permitsHost(entry, anyPort ? withoutPort(host) : host))
}
