import { fetchRequestHandler } from '@trpc/server/adapters/fetch'
import { createAppContext } from '@/features/procedures/context'
import type { Services } from '@/ledger/services'
import { appRouter } from './app-router'

/** Serves /api/trpc. */
export function handleApp(services: Services, request: Request): Promise<Response> {
  return fetchRequestHandler({
    endpoint: '/api/trpc',
    req: request,
    router: appRouter,
    maxBatchSize: 50,
    // A backtest is a query whose input can be too long for a URL.
    allowMethodOverride: true,
    createContext: ({ resHeaders }) => createAppContext(services, request, resHeaders),
    responseMeta: () => ({ headers: new Headers({ 'cache-control': 'no-store' }) }),
  })
}
