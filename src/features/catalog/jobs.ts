import PQueue from 'p-queue'
import { SYSTEM } from '@/core/audit'
import { addMs, HOUR_MS } from '@/core/time'
import type { Seller } from '@/generated/prisma/client'
import type { Services } from '@/ledger/services'
import type { Tasks } from '@/platform/jobs'
import { askEndpoints, chooseEndpoints, recordFindings } from './check-seller'
import { runImport } from './import/run-import'

// Sized so that a round ends within a minute, even if every seller times out.
const SELLERS_PER_ROUND = 100
const SELLERS_AT_ONCE = 20

/** Checks one batch of the listed sellers whose daily check is due. */
export async function checkDueSellers(services: Services, stop?: AbortSignal): Promise<void> {
  const { db, ledger, log } = services
  const now = await ledger.now()
  const due = { status: 'listed' as const, OR: [{ nextCheckAt: null }, { nextCheckAt: { lte: now } }] }
  const sellers = await db.seller.findMany({ where: due, orderBy: { nextCheckAt: 'asc' }, take: SELLERS_PER_ROUND })
  // Results are written one at a time, which leaves the connection pool free for payments.
  const writing = new PQueue({ concurrency: 1 })

  async function check(seller: Seller): Promise<void> {
    if (stop?.aborted) return
    // Claim the seller for an hour: other servers skip it, and it becomes due again if this server dies.
    const data = { nextCheckAt: addMs(now, HOUR_MS) }
    const claimed = await db.seller.updateMany({ where: { id: seller.id, ...due }, data })
    if (claimed.count === 0) return
    const findings = await askEndpoints(services, seller, await chooseEndpoints(db, seller.id), stop)
    if (stop?.aborted) return
    await writing.add(() =>
      ledger.record(seller.organizationId, (tx) => recordFindings(tx, SYSTEM, seller.id, findings)),
    )
  }

  await new PQueue({ concurrency: SELLERS_AT_ONCE }).addAll(
    sellers.map(
      (seller) => () =>
        check(seller).catch((err: unknown) => log.warn({ err, sellerId: seller.id }, 'A seller could not be checked')),
    ),
  )
}

const IMPORTS_AT_ONCE = 8

export interface CatalogJobs {
  tasks: Pick<Tasks, 'check_sellers' | 'import_sellers'>
  /** Resolves once no import is under way in this process. */
  idle(): Promise<void>
  stop(): Promise<void>
}

/** Imports run outside the job queue, because a slow directory would keep its workers from other jobs. */
export function startCatalogJobs(services: Services): CatalogJobs {
  const stopping = new AbortController()
  const queue = new PQueue({ concurrency: IMPORTS_AT_ONCE })
  const taken = new Set<string>()

  async function resumeImports(): Promise<void> {
    const running = await services.db.catalogImport.findMany({ where: { status: 'running' }, select: { id: true } })
    for (const { id } of running) {
      if (taken.has(id) || stopping.signal.aborted) continue
      taken.add(id)
      void queue.add(() =>
        runImport(services, id, stopping.signal)
          .catch((err: unknown) => services.log.warn({ err, importId: id }, 'An import will go on in a minute'))
          .finally(() => taken.delete(id)),
      )
    }
  }

  return {
    tasks: { check_sellers: () => checkDueSellers(services, stopping.signal), import_sellers: resumeImports },
    idle: () => queue.onIdle(),
    stop() {
      stopping.abort()
      return queue.onIdle()
    },
  }
}
