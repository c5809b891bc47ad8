import { randomUUID } from 'node:crypto'
import { type AgentApi, connectAgentApi } from './agent-api'
import { Deliveries } from './deliveries'
import { Receipts } from './receipts'
import { Connections } from './connections'
import { waitFor, withinTime } from './waiting'
import type { Wallet } from './wallet'

export interface ClientOptions {
  serverUrl: string
  agentKey: string
  /** Called only when there is something to pay. */
  openWallet: () => Wallet
  /** For long and binary bodies. By default each gets a private temporary folder. */
  responsesFolder?: string
}

/** All that one agent's process keeps between calls. */
export interface Client extends Pick<ClientOptions, 'openWallet' | 'responsesFolder'> {
  id: string
  api: AgentApi
  connections: Connections
  receipts: Receipts
  deliveries: Deliveries
  /** The calls under way, by idempotency key. */
  calls: Map<string, Promise<unknown>>
}

const CLOSE_SECONDS = 3

export function createClient({ serverUrl, agentKey, openWallet, responsesFolder }: ClientOptions): Client {
  const connections = new Connections()
  const api = connectAgentApi(connections, serverUrl, agentKey)
  return {
    id: randomUUID(),
    api,
    openWallet,
    responsesFolder,
    connections,
    receipts: new Receipts(api),
    deliveries: new Deliveries(),
    calls: new Map(),
  }
}

/** Cancel the calls first. This gives them a moment to report, and kept receipts a last chance. */
export async function closeClient({ calls, receipts, connections }: Client): Promise<void> {
  const reported = Promise.allSettled([...calls.values(), receipts.flush()])
  await withinTime(CLOSE_SECONDS, undefined, (deadline) => waitFor(reported, deadline))
  connections.close()
}
