import { setTimeout as sleep } from 'node:timers/promises'
import { type Actor, SYSTEM } from '@/core/audit'
import { isFault } from '@/core/errors'
import type { CatalogImport } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Services } from '@/ledger/services'
import { type Problem, toProblem } from '../fetch-guarded'
import { type ImportView, toImportView } from '../view'
import { type DirectoryPage, readPage } from './read-page'
import { savePage } from './save-page'

const MAX_ENTRIES = 100_000
const MAX_PAGES = 2000
const RETRY_DELAYS_MS = [500, 2000, 10_000]

const TOO_LONG = {
  code: 'directory_too_long',
  message: `The directory goes on past the limit of ${MAX_ENTRIES} entries or ${MAX_PAGES} pages. What was read is kept.`,
}

/** Undefined where it had ended already. */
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

/** Goes on from the last page that was saved, with one page in memory at a time. */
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
