import { setTimeout as sleep } from 'node:timers/promises'
import { type Actor, SYSTEM } from '@/core/audit'
import { isFault } from '@/core/errors'
import { isLoopback } from '@/core/hosts'
import type { CatalogImport } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Services } from '@/ledger/services'
import type { Queries } from '@/platform/database'
import { type Problem, toProblem } from '../fetch-guarded'
import { MAX_ENDPOINTS_PER_SELLER, MAX_SELLERS } from '../schemas'
import { newCandidate } from '../seller'
import { type ImportView, toImportView } from '../view'
import { type DirectoryPage, type Entry, readEntry, readPage } from './read-directory'

async function addCandidates(db: Queries, organizationId: string, hosts: string[], now: Date): Promise<number> {
  const known = await db.seller.findMany({ where: { organizationId, host: { in: hosts } }, select: { host: true } })
  const knownHosts = new Set(known.map(({ host }) => host))
  const newHosts = hosts.filter((host) => !knownHosts.has(host))
  if (newHosts.length === 0) return 0
  const room = Math.max(MAX_SELLERS - (await db.seller.count({ where: { organizationId } })), 0)
  const data = newHosts.slice(0, room).map((host) => newCandidate(organizationId, host, now))
  return (await db.seller.createMany({ data, skipDuplicates: true })).count
}

/** Adds endpoints to candidates only: a directory must not change what agents find under a listed seller. */
async function addEndpoints(db: Queries, organizationId: string, hosts: string[], entries: Entry[]): Promise<number> {
  // Lock the candidates, so that none is listed or removed meanwhile.
  const candidates = await db.$queryRaw<{ id: string; host: string; keys: string[] }[]>`
    SELECT id, host, ARRAY(SELECT method || url FROM seller_endpoints WHERE seller_id = sellers.id) AS keys FROM sellers
    WHERE organization_id = ${organizationId} AND host = ANY(${hosts}) AND status = 'candidate' FOR SHARE`
  const byHost = new Map(candidates.map(({ id, host, keys }) => [host, { id, keys: new Set(keys) }]))
  const data = entries.flatMap(({ host, ...endpoint }) => {
    const [seller, key] = [byHost.get(host), endpoint.method + endpoint.url]
    if (!seller || seller.keys.has(key) || seller.keys.size >= MAX_ENDPOINTS_PER_SELLER) return []
    seller.keys.add(key)
    return [{ sellerId: seller.id, ...endpoint }]
  })
  return (await db.sellerEndpoint.createMany({ data, skipDuplicates: true })).count
}

/**
 * Saves a page's entries and the import's progress in one transaction. No decision reads a candidate, so this does not
 * take the ledger's lock. Returns undefined if the import was cancelled, or another server saved the page first.
 */
export async function savePage(
  services: Services,
  { id, organizationId, pages, url }: CatalogImport,
  { items, nextOffset, total }: DirectoryPage,
): Promise<CatalogImport | undefined> {
  // A listed loopback entry would send agents to their own machines, so only a local directory may suggest one.
  const isLocal = isLoopback(new URL(url))
  const entries = items
    .flatMap((item) => readEntry(services.settings, item) ?? [])
    .filter((entry) => isLocal || !isLoopback(new URL(entry.url)))
  const hosts = [...new Set(entries.map(({ host }) => host))]
  const now = await services.ledger.now()
  const save = async (db: Queries): Promise<CatalogImport | undefined> => {
    const where = { id, pages, status: 'running' as const }
    const { count } = await db.catalogImport.updateMany({ where, data: { pages: pages + 1, nextOffset, total } })
    if (count === 0) return undefined
    const sellers = await addCandidates(db, organizationId, hosts, now)
    const endpoints = await addEndpoints(db, organizationId, hosts, entries)
    const data = {
      addedSellers: { increment: sellers },
      addedEndpoints: { increment: endpoints },
      skipped: { increment: items.length - endpoints },
    }
    return db.catalogImport.update({ where: { id }, data })
  }
  return services.db.$transaction(save, { maxWait: 5000, timeout: 30_000 })
}

const MAX_ENTRIES = 100_000
const MAX_PAGES = 2000
const RETRY_DELAYS_MS = [500, 2000, 10_000]

const TOO_LONG = {
  code: 'directory_too_long',
  message: `The directory goes on past the limit of ${MAX_ENTRIES} entries or ${MAX_PAGES} pages. What was read is kept.`,
}

/** Ends a running import. Returns undefined if it had already ended. */
export async function endImport(
  tx: LedgerTx,
  actor: Actor,
  id: string,
  status: Exclude<CatalogImport['status'], 'running'>,
  problem?: Problem,
): Promise<ImportView | undefined> {
  const [row] = await tx.db.catalogImport.updateManyAndReturn({
    where: { id, status: 'running' },
    data: { status, finishedAt: tx.now, problemCode: problem?.code, problemMessage: problem?.message },
  })
  if (!row) return undefined
  const view = toImportView(row)
  const { url, addedSellers, addedEndpoints, skipped } = view
  const data = { url, status, addedSellers, addedEndpoints, skipped }
  tx.audit({ type: 'catalog.import_ended', actor, subjectId: id, data })
  return view
}

async function readWithRetries(services: Services, job: CatalogImport, stop: AbortSignal): Promise<DirectoryPage> {
  for (const delayMs of RETRY_DELAYS_MS) {
    try {
      return await readPage(services, job, stop)
    } catch (error) {
      if (!isFault(error) || error.kind === 'invalid') throw error
      await sleep(delayMs, undefined, { signal: stop })
    }
  }
  return readPage(services, job, stop)
}

/** Runs an import, or resumes it after the last saved page, with one page in memory at a time. */
export async function runImport(services: Services, id: string, stop: AbortSignal): Promise<void> {
  let job = (await services.db.catalogImport.findFirst({ where: { id, status: 'running' } })) ?? undefined
  while (job && !stop.aborted) {
    const { organizationId } = job
    const end = async (problem?: Problem): Promise<void> => {
      const status = problem ? 'failed' : 'done'
      await services.ledger.record(organizationId, (tx) => endImport(tx, SYSTEM, id, status, problem))
    }
    if (job.nextOffset >= MAX_ENTRIES || job.pages >= MAX_PAGES) return end(TOO_LONG)
    let page: DirectoryPage
    try {
      page = await readWithRetries(services, job, stop)
    } catch (error) {
      return stop.aborted ? undefined : end(toProblem(error))
    }
    job = await savePage(services, job, page)
    if (job && page.isLast) return end()
  }
}
