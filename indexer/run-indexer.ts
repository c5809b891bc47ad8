import { setMaxListeners } from 'node:events'
import { type Network, NETWORKS } from '@/chains/networks'
import { SECOND_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import { Follower } from './follower'
import { backoffMs, pause } from './rpc/pause'

/** Keeps the books in step with each network that has a wallet, until the signal. */
export async function runIndexer(services: Services, signal: AbortSignal): Promise<void> {
  // Each request in flight listens to it.
  setMaxListeners(100, signal)
  await Promise.all(Object.values(NETWORKS).map((network) => follow(services, network, signal)))
}

async function follow(services: Services, network: Network, signal: AbortSignal): Promise<void> {
  const follower = new Follower(services, network, signal)
  let failures = 0
  while (!signal.aborted) {
    try {
      await follower.wait(await follower.pass())
      failures = 0
    } catch (err) {
      if (signal.aborted) return
      services.log.error({ err, network: network.id }, 'A pass of the indexer failed')
      await pause(backoffMs(++failures, 10 * SECOND_MS), signal)
    }
  }
}
