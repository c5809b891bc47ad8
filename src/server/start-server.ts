import { startCatalogJobs } from '@/features/catalog/jobs'
import { startNotifier } from '@/features/notifications/notifier'
import { sweep } from '@/ledger/sweep'
import { finishObserving } from '@/ledger/webhook/observe'
import { startJobs } from '@/platform/jobs'
import type { Services } from '@/ledger/services'
import { shareServices } from '@/ledger/shared-services'
import { readSettings } from '@/platform/settings'
import { finishAftermath } from '@/rails/card/aftermath'
import { readCards } from '@/rails/card/read-cards'
import { loadStripe } from '@/rails/stripe/client'
import { tendRefunds } from '@/rails/refund/tend-refunds'
import { startDashboard } from './dashboard'
import type { Environment } from './data-folder'
import { createFrontDoor } from './front-door'
import { listen, type Listener } from './listener'
import { openServices } from './open-services'

export interface ServerOptions {
  environment: Environment
  port: number
  host?: string
  /** Has Next.js compile the dashboard on demand. */
  dev?: boolean
}

export interface RunningServer {
  /** Where this machine reaches it. The public address is in the settings. */
  url: string
  services: Services
  /** With `BUDGETBRAKE_URL`. */
  environment: Environment
  stop: () => Promise<void>
}

/** Everything but Postgres and the indexer. */
export async function startServer(options: ServerOptions): Promise<RunningServer> {
  // First, since the public address of a server on port 0 is not known before.
  const listener = await listen(options.port, options.host ?? '127.0.0.1')
  const publicUrl = options.environment.BUDGETBRAKE_URL?.trim() || listener.url.origin
  const environment = { ...options.environment, BUDGETBRAKE_URL: publicUrl }
  let services: Services | undefined
  try {
    services = await openServices(readSettings(environment))
    const stop = await serve(listener, services, options.dev ?? false)
    return { url: listener.url.origin, services, environment, stop }
  } catch (error) {
    await listener.close()
    await services?.close()
    throw error
  }
}

async function serve(listener: Listener, services: Services, dev: boolean): Promise<() => Promise<void>> {
  shareServices(services)
  // Before any query or deadline runs, since loading it stalls the process.
  const dashboard = await startDashboard(listener.url, dev, services.log)
  // Or the first card would wait for it.
  if ((await services.db.stripeConnection.count()) > 0) await loadStripe()
  const notifier = startNotifier(services)
  const catalog = startCatalogJobs(services)
  const jobs = await startJobs(services.pool, services.log, {
    sweep: () => sweep(services),
    read_cards: () => readCards(services),
    tend_refunds: () => tendRefunds(services),
    ...notifier.tasks,
    ...catalog.tasks,
  })
  listener.serve(createFrontDoor(services, dashboard, listener.countConnections))
  return async () => {
    await Promise.allSettled([listener.close(), jobs.stop(), notifier.stop(), catalog.stop()])
    await finishAftermath(services)
    await finishObserving(services)
    await services.close()
  }
}
