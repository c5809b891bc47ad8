import { isLoopback } from '@/core/hosts'
import type { CatalogImport } from '@/generated/prisma/client'
import type { Services } from '@/ledger/services'
import type { Queries } from '@/platform/database'
import { MAX_ENDPOINTS_PER_SELLER, MAX_SELLERS } from '../schemas'
import { newCandidate } from '../seller'
import { type Entry, readEntry } from './read-entry'
import type { DirectoryPage } from './read-page'

async function addCandidates(db: Queries, organizationId: string, hosts: string[], now: Date): Promise<number> {
  const known = await db.seller.findMany({ where: { organizationId, host: { in: hosts } }, select: { host: true } })
  const knownHosts = new Set(known.map(({ host }) => host))
  const newHosts = hosts.filter((host) => !knownHosts.has(host))
  if (newHosts.length === 0) return 0
  const room = Math.max(MAX_SELLERS - (await db.seller.count({ where: { organizationId } })), 0)
  const data = newHosts.slice(0, room).map((host) => newCandidate(organizationId, host, now))
  return (await db.seller.createMany({ data, skipDuplicates: true })).count
}

/** To candidates alone: what agents find under a listed seller is not for a directory to change. */
async function addEndpoints(db: Queries, organizationId: string, hosts: string[], entries: Entry[]): Promise<number> {
  // Locked, so that none is listed or removed meanwhile.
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
 * Commits a page with its progress. No decision reads a candidate, so this takes no lock of the ledger's.
 * Undefined where the import was cancelled, or another server saved this page first.
 */
export async function savePage(
  services: Services,
  { id, organizationId, pages, url }: CatalogImport,
  { items, nextOffset, total }: DirectoryPage,
): Promise<CatalogImport | undefined> {
  // Once listed, a loopback entry leads agents to their own machines, so no directory elsewhere may suggest one.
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
