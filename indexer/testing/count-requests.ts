import type { Address, Network } from '@/chains/networks'
import { newId } from '@/core/ids'
import { addMs, DAY_MS } from '@/core/time'
import type { Settings } from '@/platform/settings'
import { createServices } from '@/rails/services'
import { Follower } from '../follower'
import { computeChain, type ChainTiming } from './computed-chain'
import { rangeLimit, serveProxy } from './rpc-proxy'

const WALLET: Address = `0x${'a'.repeat(40)}`
const OTHER_ADDRESS: Address = `0x${'b'.repeat(40)}`

export interface Provider extends ChainTiming {
  network: Network
  /** The longest range of logs that it takes. */
  maxBlocks: number
}

export function statedLimit(blocks: number) {
  return { status: 413, error: { code: -32614, message: `eth_getLogs is limited to a ${blocks} range` } }
}

async function withIndexer<Result>(
  settings: Settings,
  provider: Provider,
  work: (indexer: Awaited<ReturnType<typeof startIndexer>>) => Promise<Result>,
) {
  const indexer = await startIndexer(settings, provider)
  return work(indexer).finally(indexer.stop)
}

/** An indexer with one wallet on a computed chain. The clocks jump over its waits, so a week takes no time. */
async function startIndexer(settings: Settings, { network, maxBlocks, ...timing }: Provider) {
  const clock = { aheadMs: 0 }
  const nowMs = () => Date.now() + clock.aheadMs
  const chain = computeChain(network, nowMs, timing)
  const proxy = await serveProxy('', rangeLimit(maxBlocks, statedLimit(maxBlocks), chain.answer))
  const rpcUrls = { ...settings.rpcUrls, [network.id]: [proxy.url] }
  const services = createServices({ ...settings, rpcUrls }, (time) => addMs(time, clock.aheadMs))
  const { db, ledger } = services
  const wallet = await ledger.open('Counted', ({ db, organizationId, now }) =>
    db.wallet.create({
      data: { id: newId('wallet'), organizationId, network: network.id, address: WALLET, registeredAt: now },
    }),
  )
  const follower = new Follower(services, network, new AbortController().signal)
  let requests = 0

  /** Until it has caught up. It gives the wait that the indexer then asks for. */
  async function poll() {
    for (;;) {
      const waitMs = await follower.pass()
      requests += proxy.calls.splice(0).length
      if (waitMs > 0) return waitMs
    }
  }

  return {
    ...{ clock, nowMs, chain, poll },
    requests: () => requests,
    flagged: () => db.transfer.count({ where: { organizationId: wallet.organizationId } }),
    readWallet: () => db.wallet.findUniqueOrThrow({ where: { id: wallet.id } }),
    async stop() {
      await db.wallet.delete({ where: { id: wallet.id } })
      await Promise.all([proxy.stop(), services.close()])
    },
  }
}

/** Counts the requests of so many idle polls. Then money leaves the wallet at each second between two polls. */
export function countIdle(settings: Settings, provider: Provider, polls: number) {
  return withIndexer(settings, provider, async ({ clock, nowMs, chain, poll, requests, flagged, readWallet }) => {
    const pollAndWait = async () => {
      const waitMs = await poll()
      clock.aheadMs += waitMs
    }
    for (let warmUp = 0; warmUp < 5; warmUp++) await pollAndWait()

    const start = { ms: nowMs(), requests: requests() }
    let oldestBalanceMs = 0
    for (let count = 0; count < polls; count++) {
      await pollAndWait()
      oldestBalanceMs = Math.max(oldestBalanceMs, nowMs() - Number((await readWallet()).balanceAt))
    }
    const requestsPerMonth = Math.round(((requests() - start.requests) * 31 * DAY_MS) / (nowMs() - start.ms))

    const sentAt: number[] = []
    let slowestFlagMs = 0
    for (let round = 0; round < 4; round++) {
      const oldestUnflagged = sentAt[await flagged()] ?? Infinity
      const waitMs = await poll()
      slowestFlagMs = Math.max(slowestFlagMs, nowMs() - oldestUnflagged)
      for (let leftMs = waitMs; leftMs > 0; leftMs -= 1000) {
        chain.send({ from: WALLET, to: OTHER_ADDRESS, micros: 1n })
        sentAt.push(nowMs())
        clock.aheadMs += Math.min(leftMs, 1000)
      }
    }
    return { requestsPerMonth, oldestBalanceMs, slowestFlagMs }
  })
}

/** Counts the requests after a stop of so many blocks. Ten times meanwhile, money came into the wallet and left again. */
export function countCatchUp(settings: Settings, provider: Provider, blocks: number) {
  return withIndexer(settings, provider, async ({ clock, chain, poll, requests, flagged, readWallet }) => {
    await poll()
    const before = requests()
    for (let tenth = 0; tenth < 10; tenth++) {
      chain.send({ from: OTHER_ADDRESS, to: WALLET, micros: 5n })
      chain.send({ from: WALLET, to: OTHER_ADDRESS, micros: 5n })
      clock.aheadMs += (blocks / 10) * provider.blockMs
    }
    await poll()
    const { cursorBlock, checkedBlock } = await readWallet()
    return { requests: requests() - before, flagged: await flagged(), addsUp: cursorBlock === checkedBlock }
  })
}
