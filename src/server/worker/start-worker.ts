import { startCatalogJobs } from '@/features/catalog/jobs'
import { startNotifier } from '@/features/notifications/notifier'
import { type Services, shareServices } from '@/ledger/services'
import { sweep } from '@/ledger/sweep'
import { closeWaitingRoom } from '@/ledger/waiting-room'
import { startJobs } from '@/platform/jobs'
import { readCards } from '@/rails/card/read-cards'
import { tendRefunds } from '@/rails/refund/tend-refunds'
import type { Handler } from '../handlers'
import { startDashboard } from './dashboard'
import { createWorkerRoutes } from './routes'

/** All of the server that is not the front door: the dashboard, the rest of the agents' API, and the jobs. */
export interface Worker {
  /** Set where it is still starting, during which requests wait. */
  started?: Promise<unknown>
  handle: Handler
  /** Ends the calls that wait, and takes no more jobs. It still serves. */
  drain: () => void
  stop: () => Promise<void>
}

/** In this process. `url` is where the front door listens, and `dev` has Next.js compile the dashboard on demand. */
export async function startWorker(services: Services, url: URL, dev: boolean): Promise<Worker> {
  shareServices(services)
  // Before any job runs, since loading it stalls the process.
  const dashboard = await startDashboard(url, dev, services.log)
  const notifier = startNotifier(services)
  const catalog = startCatalogJobs(services)
  const jobs = await startJobs(services.pool, services.log, {
    sweep: () => sweep(services),
    read_cards: () => readCards(services),
    tend_refunds: () => tendRefunds(services),
    ...notifier.tasks,
    ...catalog.tasks,
  })
  let stopped: Promise<unknown> | undefined
  const stop = async (): Promise<void> => {
    closeWaitingRoom(services)
    await (stopped ??= Promise.allSettled([jobs.stop(), notifier.stop(), catalog.stop()]))
  }
  return { handle: createWorkerRoutes(services, dashboard), drain: () => void stop(), stop }
}
