import type { Actor, AuditType } from '@/core/audit'
import { fault, notFound } from '@/core/errors'
import { newId } from '@/core/ids'
import type { Seller } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { resourceOf } from '@/rails/paid-request/to-purchase'
import type { Scope } from '../agents/agent'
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

/** The host's entry, which is a candidate if it is new. */
export async function addSeller(tx: LedgerTx, actor: Actor, host: string): Promise<Seller> {
  const { db, organizationId } = tx
  // An import adds candidates without the lock.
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
