import type { LookupAddress } from 'node:dns'
import { Resolver as DnsClient } from 'node:dns/promises'
import type { Resolver } from './public-address'

/**
 * Resolves users' names by asking the name servers from the event loop. The system's lookup runs on libuv's few threads
 * and cannot be cancelled, so one slow name would hold up every other, the database's included.
 */
export function createDnsResolver(client = new DnsClient({ timeout: 1000, tries: 2 })): Resolver {
  return async (hostname) => {
    const answers = await Promise.allSettled([client.resolve4(hostname), client.resolve6(hostname)])
    const found = answers.flatMap((answer, index) =>
      answer.status === 'fulfilled' ? answer.value.map((address) => ({ address, family: index === 0 ? 4 : 6 })) : [],
    )
    if (found.length > 0) return found
    throw Object.assign(new Error(`${hostname} was not found`), { code: 'ENOTFOUND' })
  }
}

/** Lets all the connections that wait for one name share a single lookup. */
export function sharingLookups(resolve: Resolver): Resolver {
  const pending = new Map<string, Promise<LookupAddress[]>>()
  return (hostname) => {
    const found = pending.get(hostname) ?? resolve(hostname).finally(() => pending.delete(hostname))
    pending.set(hostname, found)
    return found
  }
}
