import { type AgentApi, type AgentIdentity, connectAgentApi } from '@/client/agent-api'
import { type Client, closeAgentClient, createAgentClient, type SharedResources } from '@/client/client'
import { failure } from '@/client/failure'
import { Receipts } from '@/client/receipts'
import type { Signer } from '@/client/signer'

export interface OpenAgent {
  /** Calls the server with the key that opened it. Its calls under way and kept answers are the whole agent's. */
  client: Client
  agent: AgentIdentity
  /** Call this when the request has ended. A second call does nothing. */
  release: () => void
}

interface Entry {
  client: Client
  /** The server through the key that was last found valid, so that receipts outlive a revoked one. */
  latest: { api: AgentApi }
  users: number
}

const MAX_AGENTS = 2000

/** The clients of the agents that use this gateway. When it is full, the one that has been idle longest is closed. */
export class Agents {
  /** By the agent's id, with the most recently used last. */
  readonly #entries = new Map<string, Entry>()

  constructor(
    private readonly shared: SharedResources,
    private readonly signerOf: (agent: AgentIdentity) => Signer | undefined,
    private readonly maxAgents = MAX_AGENTS,
  ) {}

  get size(): number {
    return this.#entries.size
  }

  /** Asks the server every time, so that a revoked key gets no kept answer. Throws a `Failure`. */
  async open(key: string): Promise<OpenAgent> {
    const api = connectAgentApi(this.shared, key)
    const agent = await api((procedures, options) => procedures.whoami.query(undefined, options))
    const openSigner = (): Signer | undefined => this.signerOf(agent)
    const entry = this.#entries.get(agent.id) ?? this.#create(agent, key, api)
    this.#entries.delete(agent.id)
    this.#entries.set(agent.id, entry)
    entry.latest.api = api
    entry.users++
    let isReleased = false
    const release = (): void => {
      if (!isReleased) entry.users--
      isReleased = true
    }
    return { client: { ...entry.client, api, openSigner }, agent, release }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#entries.values()].map(({ client }) => closeAgentClient(client)))
    this.#entries.clear()
  }

  #create(agent: AgentIdentity, agentKey: string, api: AgentApi): Entry {
    if (this.#entries.size >= this.maxAgents) this.#evict()
    const client = createAgentClient(this.shared, { agentKey, owner: agent.id, openSigner: () => this.signerOf(agent) })
    const latest = { api }
    const receipts = new Receipts((call, options) => latest.api(call, options))
    return { client: { ...client, receipts }, latest, users: 0 }
  }

  #evict(): void {
    for (const [id, { client, users }] of this.#entries) {
      // A paid request goes on after its caller has left, so that a retry gets the answer.
      if (users > 0 || client.calls.size > 0 || client.deliveries.isSending) continue
      this.#entries.delete(id)
      return void closeAgentClient(client)
    }
    throw failure('agent_busy', `This gateway is already serving ${this.maxAgents} agents at once.`)
  }
}
