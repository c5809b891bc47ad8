import type { LookupAddress } from 'node:dns'
import { isIP, type LookupFunction } from 'node:net'
import ipaddr from 'ipaddr.js'

export type Resolver = (hostname: string) => Promise<LookupAddress[]>

export function isPublicAddress(address: string): boolean {
  const parsed = ipaddr.process(address)
  // Outside this block IPv6 has no public address, only old ways to spell an IPv4 one.
  if (parsed instanceof ipaddr.IPv6 && !parsed.match(ipaddr.IPv6.parseCIDR('2000::/3'))) return false
  return parsed.range() === 'unicast'
}

/** A socket looks up only names, so an address written in a URL needs a check of its own. */
export function namesPrivateAddress(url: URL): boolean {
  const literal = url.hostname.replace(/^\[|\]$/g, '')
  return isIP(literal) !== 0 && !isPublicAddress(literal)
}

/** A socket's own lookup, so that the address that was checked is the one connected to. */
export function lookupAmong(
  resolve: Resolver,
  accepts: (address: string) => boolean,
  refusal: (hostname: string) => Error,
): LookupFunction {
  return (hostname, options, done) => {
    resolve(hostname).then(
      (found) => {
        const addresses = found.filter(({ address }) => accepts(address))
        const [first] = addresses
        if (!first) done(refusal(hostname), [])
        else if (options.all) done(null, addresses)
        else done(null, first.address, first.family)
      },
      (error: NodeJS.ErrnoException) => done(error, []),
    )
  }
}
