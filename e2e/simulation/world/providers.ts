import { numberToHex } from 'viem'
import {
  type Behaviour,
  flaky,
  honest,
  rangeLimit,
  type Reply,
  serveProxy,
  TEN_BLOCKS,
} from '../../../indexer/testing/rpc-proxy'
import type { RpcFault } from '../scenario/schedule'
import type { Scene } from './scene'

export interface Providers {
  urls: string[]
  /** Starts a fault, which lasts until the returned function is called. */
  spoil(url: number, fault: RpcFault): () => void
  limitsRanges(): boolean
  stop(): Promise<unknown>
}

/** Gives a block some way behind as the head. */
const lagging: Behaviour = async (call, forward) => {
  if (call.method !== 'eth_getBlockByNumber' || call.params[0] !== 'latest') return forward()
  const { result: head } = await forward({ method: 'eth_blockNumber', params: [] })
  return forward({ ...call, params: [numberToHex(Math.max(Number(head) - 8, 0)), false] })
}

const omitting: Behaviour = async (call, forward) => {
  const reply = await forward()
  return call.method === 'eth_getLogs' && reply.result?.length > 0 ? { result: [] } : reply
}

const BEHAVIOURS: Record<RpcFault, () => Behaviour> = {
  down: () => () => 'drop',
  flaky: () => flaky(4),
  'omits logs': () => omitting,
  'limits ranges': () => rangeLimit(10, TEN_BLOCKS),
  lags: () => lagging,
  // Other requests fail, since the indexer checks the chain id only of a URL that is new or has failed.
  'names another chain': () => (call) => (call.method === 'eth_chainId' ? { result: '0x1' } : 'drop'),
}

/** Two RPC URLs in front of the chain. */
export async function startProviders(scene: Scene, chainUrl: string): Promise<Providers> {
  const spoiled: { fault: RpcFault; behave: Behaviour }[][] = [[], []]

  const provide =
    (url: number): Behaviour =>
    async (call, forward) => {
      const { fault, behave = honest } = (scene.isFaulty && spoiled[url]!.at(-1)) || {}
      let truth: Reply | undefined
      const reply = await behave(call, async (other) => (other ? forward(other) : (truth = await forward())))
      if (reply !== truth) scene.journal.fault(`RPC: ${fault}`, `URL ${url + 1} ${call.method}`)
      if (reply !== 'drop' && call.method === 'eth_getLogs' && reply.result?.length > 0) await scene.reach('logs')
      return reply
    }

  const proxies = await Promise.all(spoiled.map((_, url) => serveProxy(chainUrl, provide(url))))
  return {
    urls: proxies.map(({ url }) => url),
    spoil(url, fault) {
      const spoiling = { fault, behave: BEHAVIOURS[fault]() }
      spoiled[url]!.push(spoiling)
      return () => (spoiled[url] = spoiled[url]!.filter((other) => other !== spoiling))
    },
    limitsRanges: () => scene.isFaulty && spoiled.flat().some(({ fault }) => fault === 'limits ranges'),
    stop: () => Promise.all(proxies.map(({ stop }) => stop())),
  }
}
