import { type AgentApi, connectAgentApi, type GatewayWallets } from '@/client/agent-api'
import { notPublic } from '@/client/failure'
import { GATEWAY_KEY_HEADER } from '@/core/agent-request'
import { HttpClient } from '@/http/http-client'
import type { GatewaySettings } from './settings'

export type OrganizationWallet = GatewayWallets[number]

/** Runs a command that calls the server with the gateway's key alone. */
export function withServer(
  { serverUrl, gatewayKey }: GatewaySettings,
  work: (api: AgentApi) => Promise<void>,
): Promise<void> {
  const http = new HttpClient({ notPublic })
  return work(connectAgentApi({ http, serverUrl, serverHeaders: { [GATEWAY_KEY_HEADER]: gatewayKey } }, null)).finally(
    () => http.close(),
  )
}
