import type { LookupAddress } from 'node:dns'
import type { LookupFunction } from 'node:net'
import ipaddr from 'ipaddr.js'
import { denial, type Failure } from './failure'

export type Resolver = (hostname: string) => Promise<LookupAddress[]>

export function isPublicAddress(address: string): boolean {
  const parsed = ipaddr.process(address)
  // Outside this block IPv6 has no public address, only old ways to spell an IPv4 one.
  if (parsed instanceof ipaddr.IPv6 && !parsed.match(ipaddr.IPv6.parseCIDR('2000::/3'))) return false
  return parsed.range() === 'unicast'
}

export function notPublic(hostname: string): Failure {
  const message = `${hostname} has no public address. A wildcard allows only public hosts: an admin can allow this one by name.`
  return denial('host_not_allowed', message)
}

/** A socket's own lookup, so that the address that was checked is the one connected to. */
export function lookupPublic(resolve: Resolver): LookupFunction {
  return (hostname, options, done) => {
    resolve(hostname).then(
      (found) => {
        const addresses = found.filter(({ address }) => isPublicAddress(address))
        const [first] = addresses
        if (!first) done(notPublic(hostname), [])
        else if (options.all) done(null, addresses)
        else done(null, first.address, first.family)
      },
      (error: NodeJS.ErrnoException) => done(error, []),
    )
  }
}
