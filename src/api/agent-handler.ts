import type { RequestListener } from 'node:http'
import { createHTTPHandler } from '@trpc/server/adapters/standalone'
import { MAX_API_REQUEST_BYTES } from '@/core/limits'
import type { Services } from '@/ledger/services'
import { sourceAddressOf } from '@/platform/source-address'
import { agentRouter } from './agent-router'

export function createAgentHandler(services: Services): RequestListener {
  return createHTTPHandler({
    router: agentRouter,
    basePath: '/api/agent/',
    maxBodySize: MAX_API_REQUEST_BYTES,
    maxBatchSize: 100,
    createContext: ({ req }) => ({
      services,
      authorization: req.headers.authorization,
      sourceAddress: sourceAddressOf(req, services.settings.trustedProxies),
    }),
  })
}
