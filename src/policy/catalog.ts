import { anyCovers, permitsHost, withoutPort } from '@/core/hosts'
import type { DecisionSettings, Denial } from './decision'
import type { Policy } from './policy'
import type { Spend } from './spend'

/** A seller of the catalog, as far as a decision reads it. */
export interface SellerEntry {
  host: string
  status: 'candidate' | 'listed' | 'suspended'
  /** The pinned addresses, by network. */
  payTo: Partial<Record<string, string[]>>
  rotatesPayTo: boolean
}

export type CatalogFacts = Pick<Spend, 'sellerListed' | 'sellerSuspended' | 'payeeStanding'>

type Target = Pick<Spend, 'host' | 'network' | 'payees'>

/** The hosts whose catalog entries apply: this one, and the same without its port, which restricts every port. */
export function entryHostsOver(host: string): string[] {
  const bare = withoutPort(host)
  return bare === host ? [host] : [host, bare]
}

function pinsOf({ status, payTo }: SellerEntry, network?: string): string[] {
  if (status === 'candidate' || network === undefined) return []
  return payTo[network]?.map((address) => address.toLowerCase()) ?? []
}

/** The first payee that is not among the entry's pinned addresses, if it pins any. */
export function findUnpinned(entry: SellerEntry, { network, payees }: Target): string | undefined {
  const pins = pinsOf(entry, network)
  return pins.length > 0 ? payees.find((payee) => !pins.includes(payee)) : undefined
}

export function pinsOthers(entry: SellerEntry, target: Target): boolean {
  return findUnpinned(entry, target) !== undefined
}

/** Reads the entries of `entryHostsOver`. Each of them restricts, and only that of the exact host permits. */
export function catalogFacts(target: Target, entries: readonly SellerEntry[]): CatalogFacts {
  const listed = entries.find(({ host, status }) => host === target.host && status === 'listed')
  const facts: CatalogFacts = { sellerListed: listed !== undefined }
  if (entries.some(({ status }) => status === 'suspended')) facts.sellerSuspended = true
  if (entries.some((entry) => pinsOthers(entry, target))) facts.payeeStanding = 'unverified'
  else if (listed && pinsOf(listed, target.network).length > 0) facts.payeeStanding = 'pinned'
  else if (listed?.rotatesPayTo) facts.payeeStanding = 'rotating'
  return facts
}

type HostPolicy = Pick<Policy, 'allowHosts' | 'allowCatalogHosts' | 'verifiedSellersOnly'>
type HostSettings = Pick<DecisionSettings, 'admissions'> & { policy: HostPolicy }
type Visit = CatalogFacts & Partial<Pick<Spend, 'host' | 'money'>>

/** Whether `allowHosts` covers the host. What the catalog put there covers only the money that it was admitted in. */
export function allowsHost({ host, money }: Visit, { policy, admissions = [] }: HostSettings): boolean {
  if (host === undefined) return true
  const ofHost = admissions.filter((admission) => admission.host === host)
  const isForOtherMoney = money !== undefined && ofHost.length > 0 && ofHost.every((one) => one.money !== money)
  return anyCovers(policy.allowHosts, host, (entry) => permitsHost(entry, host) && !(entry === host && isForOtherMoney))
}

export function catalogAdmits({ sellerListed }: CatalogFacts, { allowCatalogHosts }: HostPolicy): boolean {
  return allowCatalogHosts === true && sellerListed === true
}

export function allowsSignIn({ signInHosts = [] }: Pick<Policy, 'signInHosts'>, host: string): boolean {
  return signInHosts.some((entry) => permitsHost(entry, host))
}

/** What the catalog forbids to every agent, whatever its policy. */
export function checkCatalog({ sellerSuspended, payeeStanding }: CatalogFacts): Denial[] {
  const denials: Denial[] = []
  if (payeeStanding === 'unverified') denials.push({ code: 'pay_to_not_verified' })
  if (sellerSuspended) denials.push({ code: 'seller_suspended' })
  return denials
}

/** Whether the agent may pay this host. */
export function checkSeller(visit: Visit, settings: HostSettings): Denial[] {
  if (visit.host === undefined) return []
  const { policy } = settings
  const denials: Denial[] = []
  if (!allowsHost(visit, settings) && !catalogAdmits(visit, policy)) denials.push({ code: 'host_not_allowed' })
  if (policy.verifiedSellersOnly && !visit.sellerListed) denials.push({ code: 'seller_not_verified' })
  return [...denials, ...checkCatalog(visit)]
}
