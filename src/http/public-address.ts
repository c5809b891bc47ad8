import type { LookupAddress } from 'node:dns'
import { lookup } from 'node:dns/promises'
import { isIP, type LookupFunction } from 'node:net'
import ipaddr from 'ipaddr.js'

export type Resolver = (hostname: string) => Promise<LookupAddress[]>

export const resolveBySystem: Resolver = (hostname) => lookup(hostname, { all: true })

export function isPublicAddress(address: string): boolean {
  const parsed = ipaddr.process(address)
  // Outside 2000::/3, IPv6 has no public address, only old ways to spell an IPv4 one.
  if (parsed instanceof ipaddr.IPv6 && !parsed.match(ipaddr.IPv6.parseCIDR('2000::/3'))) return false
  return parsed.range() === 'unicast'
}

/** A socket looks up only names, so an address written in a URL needs a check of its own. */
export function namesPrivateAddress(url: URL): boolean {
  const literal = url.hostname.replace(/^\[|\]$/g, '')
  return isIP(literal) !== 0 && !isPublicAddress(literal)
}

/** The public addresses of a name. It throws if there is none. */
export async function resolvePublic(
  resolve: Resolver,
  notPublic: (hostname: string) => Error,
  hostname: string,
): Promise<[LookupAddress, ...LookupAddress[]]> {
  const [first, ...others] = (await resolve(hostname)).filter(({ address }) => isPublicAddress(address))
  if (!first) throw notPublic(hostname)
  return [first, ...others]
}

/** A `lookup` for a socket that gives only public addresses, so the address checked is the one connected to. */
export function lookupPublic(resolve: Resolver, notPublic: (hostname: string) => Error): LookupFunction {
  return toLookup((hostname) => resolvePublic(resolve, notPublic, hostname))
}

export function toLookup(resolve: Resolver): LookupFunction {
  return (hostname, options, done) => {
    resolve(hostname).then(
      (found) => (options.all ? done(null, found) : done(null, found[0]?.address ?? '', found[0]?.family)),
      (error: NodeJS.ErrnoException) => done(error, []),
    )
  }
}
