import { z } from 'zod'
import { type Fault, fault } from '@/core/errors'
import { hostOf, isLoopback, permitsHost, withoutPort } from '@/core/hosts'
import { hostEntrySchema } from '@/core/schemas'
import { namesPrivateAddress } from '@/http/public-address'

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

export const guardSettingsSchema = z.object({
  BUDGETBRAKE_ALLOWED_HOSTS: allowedHostsSchema
    .default([])
    .describe("Private or http hosts that a user's URL may name, separated by commas. `:*` stands for every port"),
  BUDGETBRAKE_ALLOW_PUBLIC_HOSTS: z.stringbool().default(true).describe("If false, a user's URL may name only those"),
})

export function isAllowedHost(allowed: AllowedHost[], url: URL): boolean {
  const host = hostOf(url)
  return allowed.some(({ entry, anyPort }) => permitsHost(entry, anyPort ? withoutPort(host) : host))
}

export interface GuardSettings {
  allowedHosts: AllowedHost[]
  allowPublicHosts: boolean
}

export function addressNotAllowed(host: string, cause = 'has no public address'): Fault {
  const message = `${host} ${cause}. The server's operator can allow it in BUDGETBRAKE_ALLOWED_HOSTS.`
  return fault('invalid', 'address_not_allowed', message)
}

/** Throws if the server may not call a URL. `if_public` means that its name must still resolve to a public address. */
export function guardUrl({ allowedHosts, allowPublicHosts }: GuardSettings, url: URL): 'allowed' | 'if_public' {
  if (isAllowedHost(allowedHosts, url)) return 'allowed'
  const host = hostOf(url)
  if (!allowPublicHosts) throw addressNotAllowed(host, 'is not among the hosts that this server may call')
  if (isLoopback(url) || namesPrivateAddress(url)) throw addressNotAllowed(host)
  if (url.protocol !== 'https:') throw addressNotAllowed(host, 'must be called over https')
  return 'if_public'
}
