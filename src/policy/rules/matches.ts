import { restrictsHost } from '@/core/hosts'
import { isUsdc } from '@/core/networks'
import { readingsOfPath } from '@/core/paths'
import type { Facts } from '../spend'
import type { Conditions } from './rule'

export type Matcher = (when: Conditions) => boolean

// A rule's prefixes never change, and reading them again would be most of a decision's work.
const prefixReadings = new WeakMap<string[], string[]>()

function readingsOfPrefixes(prefixes: string[]): string[] {
  const readings = prefixReadings.get(prefixes) ?? prefixes.flatMap(readingsOfPath)
  prefixReadings.set(prefixes, readings)
  return readings
}

/** Tells which conditions a payment meets. One on a fact that the payment lacks is not met. */
export function matcherFor(facts: Facts, at: Date): Matcher {
  const { host, path, asset, judgeMicros } = facts
  // Worked out once, and only if a rule asks.
  let paths: string[] | undefined
  let timeOfDay: string | undefined

  const startsWithAny = (prefixes: string[]): boolean => {
    if (path === undefined) return false
    const readings = (paths ??= readingsOfPath(path))
    return readingsOfPrefixes(prefixes).some((start) => readings.some((reading) => reading.startsWith(start)))
  }
  const isDuring = ({ from, to }: { from: string; to: string }): boolean => {
    timeOfDay ??= at.toISOString().slice(11, 16)
    return from < to ? from <= timeOfDay && timeOfDay < to : from <= timeOfDay || timeOfDay < to
  }

  return (when) =>
    (when.minMicros === undefined || (judgeMicros > 0n && judgeMicros >= when.minMicros)) &&
    (when.maxMicros === undefined || (judgeMicros > 0n && judgeMicros <= when.maxMicros)) &&
    is(when.sellerListed, facts.sellerListed) &&
    is(when.firstPaymentToHost, facts.firstPaymentToHost) &&
    is(when.firstPaymentToPayee, facts.firstPaymentToPayee) &&
    isAmong(when.methods, facts.method) &&
    isAmong(when.httpMethods, facts.httpMethod) &&
    isAmong(when.members, facts.memberId) &&
    isAmong(when.merchantCategories, facts.merchantCategory) &&
    isAmong(when.merchantCountries, facts.merchantCountry) &&
    (!when.payTo || when.payTo.some((payee) => facts.payees.includes(payee))) &&
    (!when.assets ||
      (asset !== undefined && when.assets.some((named) => named === asset || (named === 'USDC' && isUsdc(asset))))) &&
    (!when.hosts || (host !== undefined && when.hosts.some((entry) => restrictsHost(entry, host)))) &&
    (!when.hoursUtc || isDuring(when.hoursUtc)) &&
    (!when.pathPrefixes || startsWithAny(when.pathPrefixes))
}

function is(wanted: boolean | undefined, fact: boolean | undefined): boolean {
  return wanted === undefined || wanted === fact
}

function isAmong(values: string[] | undefined, fact: string | undefined): boolean {
  return values === undefined || (fact !== undefined && values.includes(fact))
}
