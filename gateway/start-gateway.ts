import type { RequestListener } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import type { AgentIdentity } from '@/client/agent-api'
import { failure } from '@/client/failure'
import { SECOND_MS } from '@/core/time'
import type { Resolver } from '@/http/public-address'
import { listen } from '@/platform/listener'
import { createLog, type Log } from '@/platform/log'
import { SECURITY_HEADERS, sendText, withErrorHandling } from '@/platform/replies'
import { Agents } from './agents'
import type { Gateway } from './gateway'
import { handleMcp } from './mcp/handle-mcp'
import { handlePay } from './pay/handle-pay'
import { openShared } from './pay/resources'
import type { GatewaySettings } from './settings'

/** How long requests get to finish at shutdown. */
const GRACE_MS = 15_000

export interface GatewayOptions {
  port?: number
  host?: string
  /** Looks up sellers' names. By default the name servers are asked. */
  resolve?: Resolver
  log?: Log
}

export interface RunningGateway {
  /** The URL at which this machine reaches the gateway. */
  url: string
  gateway: Gateway
  stop: () => Promise<void>
}

export async function startGateway(settings: GatewaySettings, options: GatewayOptions = {}): Promise<RunningGateway> {
  const { port = 0, host = '127.0.0.1', resolve, log = createLog(settings.logLevel) } = options
  const listener = await listen(port, host)
  const shared = openShared(settings, resolve)
  const stopping = new AbortController()
  const url = settings.publicUrl ?? listener.url.origin
  const agents = new Agents(shared, signerOf)
  const gateway: Gateway = { settings, url, log, shared, agents, stopping: stopping.signal }
  listener.serve(createRoutes(gateway))

  async function stop(): Promise<void> {
    stopping.abort()
    // Keep serving until a load balancer has seen that the gateway is not ready.
    await sleep(settings.drainSeconds * SECOND_MS)
    await listener.close(GRACE_MS)
    await agents.close()
    shared.http.close()
    shared.answers.close()
  }
  return { url: listener.url.origin, gateway, stop }
}

function signerOf({ walletMode }: AgentIdentity): undefined {
  if (walletMode === 'cdp') return undefined
  throw failure('wallet_unavailable', "This agent's wallet key is on its own machine, so the gateway cannot sign.")
}

function createRoutes(gateway: Gateway): RequestListener {
  return withErrorHandling(gateway.log, async (request, response) => {
    // So that the client's next request is not sent on a connection that is being closed.
    if (gateway.stopping.aborted) response.setHeader('connection', 'close')
    const path = request.url?.split('?', 1)[0] ?? ''
    if (path.startsWith('/pay/')) return handlePay(gateway, request, response)
    response.setHeaders(SECURITY_HEADERS)
    if (path === '/mcp' || path === '/mcp/' || path.startsWith('/.well-known/'))
      return handleMcp(gateway, request, response)
    sendText(response, 404, 'This is a Budgetbrake gateway. It serves /mcp and /pay/URL.')
  })
}
