import type { Actor } from '@/core/audit'
import { addMs, DAY_MS } from '@/core/time'
import type { Seller, SellerEndpoint } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Services } from '@/ledger/services'
import type { Queries } from '@/platform/database'
import { changedPayees, type Terms } from './endpoint'
import { type Problem, toProblem } from './fetch-guarded'
import { readTerms } from './read-terms'
import type { EndpointMethod } from './schemas'
import { auditSeller } from './seller'

const ENDPOINTS_PER_CHECK = 5

type Target = Pick<SellerEndpoint, 'url' | 'method' | 'query'>
type Finding = Pick<Target, 'url' | 'method'> & { terms?: Terms; problem?: Problem }

/** Those checked longest ago, so that each has its turn, and always one that is known to name a payee. */
export async function chooseEndpoints(db: Queries, sellerId: string): Promise<Target[]> {
  const endpoints = await db.sellerEndpoint.findMany({
    where: { sellerId },
    orderBy: [{ checkedAt: { sort: 'asc', nulls: 'first' } }, { url: 'asc' }],
  })
  const working = endpoints.find(({ confirmedAt, problemCode }) => confirmedAt && !problemCode)
  return [...new Set(working ? [working, ...endpoints] : endpoints)].slice(0, ENDPOINTS_PER_CHECK)
}

/** Network calls, so never under the lock. */
export function askEndpoints(
  services: Services,
  seller: Seller,
  targets: Target[],
  stop?: AbortSignal,
): Promise<Finding[]> {
  return Promise.all(
    targets.map(({ url, method, query }) =>
      readTerms(
        services,
        seller.organizationId,
        { url: new URL(url + query), method: method as EndpointMethod },
        stop,
      ).then(
        (terms) => ({ url, method, terms }),
        (error: unknown) => ({ url, method, problem: toProblem(error) }),
      ),
    ),
  )
}

/** Keeps what the seller said, and raises the alert for a payee that is newly at odds with the pins. It pins nothing. */
export async function recordFindings(tx: LedgerTx, actor: Actor, sellerId: string, findings: Finding[]): Promise<void> {
  const { db, now } = tx
  const seller = await db.seller.findUnique({ where: { id: sellerId }, include: { endpoints: true } })
  if (!seller) return
  await db.seller.update({ where: { id: sellerId }, data: { nextCheckAt: addMs(now, DAY_MS) } })
  for (const { url, method, terms, problem } of findings) {
    const outcome = { checkedAt: now, problemCode: problem?.code ?? null, problemMessage: problem?.message ?? null }
    // Many sellers describe themselves only to the directory.
    const said = terms && { ...terms, description: terms.description || undefined, confirmedAt: now }
    await db.sellerEndpoint.updateMany({ where: { sellerId, url, method }, data: { ...outcome, ...said } })
  }

  const known = changedPayees(seller, seller.endpoints)
  const payees = changedPayees(seller, await db.sellerEndpoint.findMany({ where: { sellerId } })).filter(
    ({ network, payTo }) => !known.some((payee) => payee.network === network && payee.payTo === payTo),
  )
  if (!payees[0]) return
  const { host } = seller
  auditSeller(tx, actor, 'catalog.payee_changed', seller, { payees })
  tx.books.notify(`payee_changed/${host}/${now.toISOString()}`, { kind: 'payee_changed', host, ...payees[0] })
}
