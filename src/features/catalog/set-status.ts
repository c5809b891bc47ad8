import type { Actor } from '@/core/audit'
import type { Seller } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Precount } from '@/ledger/limits/count-limit'
import { offersOf, pinsOf } from './endpoint'
import { saveLimitRule } from './limit-rule'
import type { Pins } from './schemas'
import { auditSeller, requireSeller } from './seller'

/** `rotatesPayTo` alone is for a caller that saves the limit rule itself. */
export type Listing = { payTo: Pins } | { dailyLimitMicros: bigint } | { rotatesPayTo: true }

/** Or an address that was pinned until now would show as a change, under endpoints that have not been asked since. */
async function doubtFormerPayees({ db }: LedgerTx, seller: Seller, pins: Pins): Promise<void> {
  const endpoints = await db.sellerEndpoint.findMany({ where: { sellerId: seller.id, confirmedAt: { not: null } } })
  const stale = endpoints.filter((endpoint) =>
    offersOf(endpoint).some(
      ({ network, payTo }) => pinsOf(seller)[network]?.includes(payTo) && !pins[network]?.includes(payTo),
    ),
  )
  const where = { sellerId: seller.id, OR: stale.map(({ url, method }) => ({ url, method })) }
  if (stale.length > 0) await db.sellerEndpoint.updateMany({ where, data: { confirmedAt: null, checkedAt: null } })
}

/** With pinned payees, or as rotating: a stolen key could then name any payee, so a limit bounds the loss. */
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
  if ('payTo' in listing) await doubtFormerPayees(tx, seller, listing.payTo)
  const before = { status: seller.status, payTo: seller.payTo, rotatesPayTo: seller.rotatesPayTo }
  auditSeller(tx, actor, 'catalog.seller_listed', seller, { ...payees, before })
  if ('dailyLimitMicros' in listing) await saveLimitRule(tx, actor, { host: seller.host, ...listing }, precount)
}

/** It keeps its pins. */
export async function suspendSeller(tx: LedgerTx, actor: Actor, id: string): Promise<void> {
  const seller = await requireSeller(tx, id)
  if (seller.status === 'suspended') return
  await tx.db.seller.update({ where: { id }, data: { status: 'suspended' } })
  auditSeller(tx, actor, 'catalog.seller_suspended', seller)
}

/** Makes it a candidate again, as removing and adding it would, but its endpoints stay. */
export async function unlistSeller(tx: LedgerTx, actor: Actor, id: string): Promise<void> {
  const seller = await requireSeller(tx, id)
  await tx.db.seller.update({
    where: { id },
    data: { status: 'candidate', payTo: {}, rotatesPayTo: false, nextCheckAt: null },
  })
  await doubtFormerPayees(tx, seller, {})
  auditSeller(tx, actor, 'catalog.seller_removed', seller, { status: seller.status, payTo: seller.payTo })
  auditSeller(tx, actor, 'catalog.seller_added', seller)
}

/** Its limit rule stays, since agents that name the host can still pay it. */
export async function removeSeller(tx: LedgerTx, actor: Actor, id: string): Promise<Pick<Seller, 'id'>> {
  const seller = await requireSeller(tx, id)
  await tx.db.seller.delete({ where: { id } })
  auditSeller(tx, actor, 'catalog.seller_removed', seller, { status: seller.status, payTo: seller.payTo })
  return { id }
}
