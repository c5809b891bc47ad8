import type { Lane } from '../lane/lane'
import type { BackendCommands } from '../processes/backend'
import { type Child, ignoreEnded, type Watcher } from '../processes/child'
import type { ClientCommands } from '../processes/client'
import type { GatewayStart } from '../processes/gateway'
import type { Scene } from './scene'

const SERVERS = 2
export const CLIENTS = 2
export const GATEWAYS = 2

type Backend = Child<BackendCommands>

/** A run's processes. One that was killed stays down until `startMissing`. */
export class Fleet {
  readonly servers: Backend[] = []
  readonly indexers: Backend[] = []
  readonly clients: Child<ClientCommands>[] = []
  readonly gateways: Child<ClientCommands>[] = []
  readonly ports: number[] = []
  readonly gatewayUrls: string[] = []
  /** Set once the load balancer, which the gateways call, has an address. */
  gatewayStarts: GatewayStart[] = []

  constructor(
    private readonly lane: Lane,
    private readonly scene: Scene,
    private readonly environment: Record<string, string>,
  ) {}

  async startMissing(): Promise<void> {
    const { lane, environment, servers, indexers, clients } = this
    const down = (children: { isAlive: boolean }[], wanted: number): number[] =>
      Array.from({ length: wanted }, (_, index) => index).filter((index) => !children[index]?.isAlive)
    await Promise.all([
      ...down(servers, SERVERS).map(async (index) => {
        const server = lane.backends.take(this.watch(`server ${index}`))
        this.ports[index] = await server.ask('serve', environment)
        servers[index] = server
      }),
      ...down(indexers, this.scene.schedule.indexers).map((index) =>
        (indexers[index] = lane.backends.take(this.watch(`indexer ${index}`)))
          .ask('index', environment)
          .catch(ignoreEnded),
      ),
      ...down(clients, CLIENTS).map(
        (index) => (clients[index] = lane.clients.take(this.watch(`client ${index}`))).ready,
      ),
    ])
    // After the servers, since a gateway begins by calling one.
    await Promise.all(
      down(this.gateways, GATEWAYS).map(async (index) => {
        const gateway = lane.clients.take(this.watch(`gateway ${index}`))
        this.gatewayUrls[index] = await gateway.ask('serveGateway', this.gatewayStarts[index])
        this.gateways[index] = gateway
      }),
    )
  }

  /** Ends the pauses that time has jumped over. */
  async tick(): Promise<void> {
    const children = [...this.servers, ...this.indexers, ...this.clients, ...this.gateways] as Backend[]
    await Promise.all(children.map((child) => child.ask('tick').catch(ignoreEnded)))
  }

  async runJobs(): Promise<void> {
    await this.scene.random('jobs').pick(this.servers).ask('runJobs').catch(ignoreEnded)
  }

  async stop(): Promise<void> {
    const { backends, clients } = this.lane
    for (const client of [...this.gateways, ...this.clients])
      await client.ask('close').then(() => clients.giveBack(client), ignoreEnded)
    // Return the processes in this order, so that each has the same role in the next seed and its code is warm.
    for (const backend of [...this.indexers, ...this.servers])
      await backend.ask('close').then(() => backends.giveBack(backend), ignoreEnded)
  }

  private watch(name: string): Watcher {
    const { scene } = this
    return {
      line: (text) => scene.journal.note(`${name}: ${text}`),
      crashed: (how) => scene.journal.fail('crashed', `The ${name} ended by itself, with ${how}.`),
      told({ delivered = '', deliveredPayment = '' }) {
        const paidFor = scene.purchases.find(({ paymentIds }) => paymentIds.includes(deliveredPayment))
        Object.assign(paidFor ?? scene.purchaseIn(delivered) ?? {}, { isDelivered: true })
      },
    }
  }
}
