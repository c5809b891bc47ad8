import { hostOf } from '@/core/hosts'

/** Whether a resource that a seller names is on the host that answered. A relative one is. */
export function isOnHost(resource: string, answered: URL): boolean {
  if (resource === answered.href) return true
  const named = URL.parse(resource, answered.href)
  // Read again under the scheme that answered: a seller behind a proxy writes http://host:443 for https://host.
  const origin = named && URL.parse(`${answered.protocol}//${named.host}`)
  return origin !== null && hostOf(origin) === hostOf(answered)
}
