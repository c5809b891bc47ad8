import { hash } from 'node:crypto'
import type { Actor, AuditType } from '@/core/audit'
import { fault, notFound } from '@/core/errors'
import { newId } from '@/core/ids'
import { formatUsd } from '@/core/money'
import type { Seller } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Precount } from '@/ledger/limits/count-limit'
import type { RuleDraft } from '@/policy/rules/rule'
import { ruleSchema } from '@/policy/rules/schema'
import { resourceOf } from '@/rails/paid-request/to-purchase'
import type { Scope } from '../agents/agent'
import { createRule, updateRule } from '../rules/change-rules'
import { offersOf, pinsOf } from './endpoint'
import { type EndpointAddress, MAX_ENDPOINTS_PER_SELLER, MAX_SELLERS, type Pins } from './schemas'

export async function requireSeller({ db, organizationId }: Scope, id: string): Promise<Seller> {
  const seller = await db.seller.findFirst({ where: { id, organizationId } })
  if (!seller) throw notFound('seller')
  return seller
}

export function auditSeller(tx: LedgerTx, actor: Actor, type: AuditType, { id, host }: Seller, data?: object): void {
  tx.audit({ type, actor, subjectId: id, data: { host, ...data } })
}

export function newCandidate(organizationId: string, host: string, createdAt: Date): Seller & { payTo: Pins } {
  const unlisted = { status: 'candidate' as const, payTo: {}, rotatesPayTo: false, nextCheckAt: null }
  return { id: newId('seller'), organizationId, host, createdAt, ...unlisted }
}

/** Returns the host's entry, and adds it as a candidate if there is none. */
export async function addSeller(tx: LedgerTx, actor: Actor, host: string): Promise<Seller> {
  const { db, organizationId } = tx
  // Insert and skip duplicates, since an import may add the same host without holding the ledger's lock.
  const data = newCandidate(organizationId, host, tx.now)
  const [added] = await db.seller.createManyAndReturn({ data, skipDuplicates: true })
  if (!added) return db.seller.findUniqueOrThrow({ where: { organizationId_host: { organizationId, host } } })
  if ((await db.seller.count({ where: { organizationId } })) > MAX_SELLERS)
    throw fault('conflict', 'catalog_full', `The catalog has ${MAX_SELLERS} sellers, which is the limit.`)
  auditSeller(tx, actor, 'catalog.seller_added', added)
  return added
}

export async function addEndpoint(tx: LedgerTx, actor: Actor, seller: Seller, address: EndpointAddress): Promise<void> {
  const endpoint = { url: resourceOf(address.url), method: address.method }
  const [key, query] = [{ sellerId: seller.id, ...endpoint }, address.url.search]
  const { count } = await tx.db.sellerEndpoint.createMany({ data: { ...key, query }, skipDuplicates: true })
  if (count === 0) await tx.db.sellerEndpoint.updateMany({ where: key, data: { query } })
  if ((await tx.db.sellerEndpoint.count({ where: { sellerId: seller.id } })) > MAX_ENDPOINTS_PER_SELLER) {
    const message = `${seller.host} has ${MAX_ENDPOINTS_PER_SELLER} endpoints, which is the limit. Remove one first.`
    throw fault('conflict', 'too_many_endpoints', message)
  }
  auditSeller(tx, actor, 'catalog.endpoint_added', seller, endpoint)
}

export async function dropEndpoint(
  tx: LedgerTx,
  actor: Actor,
  seller: Seller,
  address: EndpointAddress,
): Promise<void> {
  const endpoint = { url: resourceOf(address.url), method: address.method }
  const { count } = await tx.db.sellerEndpoint.deleteMany({ where: { sellerId: seller.id, ...endpoint } })
  if (count === 0) throw notFound('endpoint')
  auditSeller(tx, actor, 'catalog.endpoint_removed', seller, endpoint)
}

// Names a host's limit rule. The hash tells apart hosts that differ only in punctuation or after 24 characters.
function nameFor(host: string): string {
  const words = host.slice(0, 24).match(/[a-z0-9]+/g) ?? []
  return ['seller', ...words, hash('sha256', host).slice(0, 8)].join('-')
}

export function limitRuleFor(host: string, dailyLimitMicros: bigint): RuleDraft {
  const then = { action: 'limit', maxUsd: formatUsd(dailyLimitMicros), window: 'day' }
  return ruleSchema.parse({ name: nameFor(host), when: { hosts: [host] }, then })
}

export function findLimitRule(
  { db, organizationId }: Scope,
  host: string,
): Promise<{ id: string; name: string } | null> {
  return db.rule.findFirst({
    where: { scopeId: organizationId, name: nameFor(host) },
    select: { id: true, name: true },
  })
}

/** Creates or updates the organization's daily limit rule for a host. */
async function saveLimitRule(
  tx: LedgerTx,
  actor: Actor,
  { host, dailyLimitMicros }: { host: string; dailyLimitMicros: bigint },
  precount?: Precount,
): Promise<void> {
  const [rule, earlier] = [limitRuleFor(host, dailyLimitMicros), await findLimitRule(tx, host)]
  if (earlier) await updateRule(tx, actor, { id: earlier.id, rule }, precount)
  else await createRule(tx, actor, { scope: 'org', scopeId: tx.organizationId, rule }, { precount })
}

/** Pinned payees, or rotating ones with a daily limit. With `rotatesPayTo`, the caller saves that limit itself. */
export type Listing = { payTo: Pins } | { dailyLimitMicros: bigint } | { rotatesPayTo: true }

/**
 * Marks endpoints that still name a formerly pinned address as unchecked. Otherwise that address would show as a
 * changed payee until their next check.
 */
async function unconfirmFormerPayees({ db }: LedgerTx, seller: Seller, pins: Pins): Promise<void> {
  const endpoints = await db.sellerEndpoint.findMany({ where: { sellerId: seller.id, confirmedAt: { not: null } } })
  const stale = endpoints.filter((endpoint) =>
    offersOf(endpoint).some(
      ({ network, payTo }) => pinsOf(seller)[network]?.includes(payTo) && !pins[network]?.includes(payTo),
    ),
  )
  const where = { sellerId: seller.id, OR: stale.map(({ url, method }) => ({ url, method })) }
  if (stale.length > 0) await db.sellerEndpoint.updateMany({ where, data: { confirmedAt: null, checkedAt: null } })
}

/**
 * Lists a seller, either with pinned payees or as one that rotates its payee. With rotation, a stolen agent key could
 * name any payee, so a daily limit bounds the loss.
 */
export async function listSeller(
  tx: LedgerTx,
  actor: Actor,
  id: string,
  listing: Listing,
  precount?: Precount,
): Promise<void> {
  const seller = await requireSeller(tx, id)
  const payees = 'payTo' in listing ? { payTo: listing.payTo, rotatesPayTo: false } : { payTo: {}, rotatesPayTo: true }
  await tx.db.seller.update({ where: { id }, data: { ...payees, status: 'listed', nextCheckAt: tx.now } })
  if ('payTo' in listing) await unconfirmFormerPayees(tx, seller, listing.payTo)
  const before = { status: seller.status, payTo: seller.payTo, rotatesPayTo: seller.rotatesPayTo }
  auditSeller(tx, actor, 'catalog.seller_listed', seller, { ...payees, before })
  if ('dailyLimitMicros' in listing) await saveLimitRule(tx, actor, { host: seller.host, ...listing }, precount)
}

/** A suspended seller keeps its pinned payees. */
export async function suspendSeller(tx: LedgerTx, actor: Actor, id: string): Promise<void> {
  const seller = await requireSeller(tx, id)
  if (seller.status === 'suspended') return
  await tx.db.seller.update({ where: { id }, data: { status: 'suspended' } })
  auditSeller(tx, actor, 'catalog.seller_suspended', seller)
}

/** Makes a seller a candidate again, as removing and adding it would, but keeps its endpoints. */
export async function unlistSeller(tx: LedgerTx, actor: Actor, id: string): Promise<void> {
  const seller = await requireSeller(tx, id)
  await tx.db.seller.update({
    where: { id },
    data: { status: 'candidate', payTo: {}, rotatesPayTo: false, nextCheckAt: null },
  })
  await unconfirmFormerPayees(tx, seller, {})
  auditSeller(tx, actor, 'catalog.seller_removed', seller, { status: seller.status, payTo: seller.payTo })
  auditSeller(tx, actor, 'catalog.seller_added', seller)
}

/** The seller's limit rule stays, since agents whose policy names the host can still pay it. */
export async function removeSeller(tx: LedgerTx, actor: Actor, id: string): Promise<Pick<Seller, 'id'>> {
  const seller = await requireSeller(tx, id)
  await tx.db.seller.delete({ where: { id } })
  auditSeller(tx, actor, 'catalog.seller_removed', seller, { status: seller.status, payTo: seller.payTo })
  return { id }
}

/** A whole catalog entry, as a config file gives it. */
export interface SellerDraft extends Pick<Seller, 'host' | 'status'> {
  listing?: Listing
  endpoints: EndpointAddress[]
}

/** Saves an entry by the same steps as an admin in the dashboard, and returns its id. */
export async function saveSeller(tx: LedgerTx, actor: Actor, draft: SellerDraft): Promise<string> {
  const seller = await addSeller(tx, actor, draft.host)
  for (const endpoint of draft.endpoints) await addEndpoint(tx, actor, seller, endpoint)
  if (draft.listing) await listSeller(tx, actor, seller.id, draft.listing)
  if (draft.status === 'suspended') await suspendSeller(tx, actor, seller.id)
  return seller.id
}
