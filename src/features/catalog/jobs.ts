import PQueue from 'p-queue'
import type { Services } from '@/ledger/services'
import type { Tasks } from '@/platform/jobs'
import { checkDueSellers } from './check-due'
import { runImport } from './import/run-import'

const IMPORTS_AT_ONCE = 8

export interface CatalogJobs {
  tasks: Pick<Tasks, 'check_sellers' | 'import_sellers'>
  /** Resolves once no import is under way in this process. */
  idle(): Promise<void>
  stop(): Promise<void>
}

/** Imports run beside the job queue, whose workers a slow directory would keep from other work. */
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
