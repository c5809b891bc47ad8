import type { Address, Network } from '@/core/networks'
import type { Block, BlockId, ChainEvent } from '@/rails/x402/chain/news'
import { assertSameFork, assertUnmoved, readBlock } from '../rpc/blocks'
import type { Endpoint } from '../rpc/endpoint'
import { addressIn, type Log, readIncoming, readOutgoing, TRANSFER } from '../rpc/logs'
import { isRpcProblem, rpcProblem } from '../rpc/problem'
import { readBalances } from '../rpc/state'
import { readEvents } from './read-events'

export interface ScanQuery {
  network: Network
  /** Each with its balance before the range, where that is known. */
  wallets: { address: Address; openingMicros?: bigint }[]
  from: bigint
  /** The scan ends here, or sooner if the provider takes no range that long. */
  until: Block
  mostBlocks?: bigint
  /** A block of the books, which the answer must share a chain with. */
  cursor: BlockId
}

/** What a range of blocks holds for one address. */
export interface Activity {
  events: ChainEvent[]
  /** What its transfers in and out changed its balance by. */
  flows: { blockNumber: bigint; micros: bigint }[]
  /** At the end of the range, if the node has that state. */
  balanceMicros?: bigint
}

export interface Scan {
  end: Block
  activityOf(address: Address): Activity
}

/** Reads as many blocks as the provider takes at once, all from one chain. */
export async function scan(endpoint: Endpoint, query: ScanQuery): Promise<Scan> {
  const { range } = endpoint
  for (;;) {
    const limits = [query.until.number - query.from + 1n, range.blocks, query.mostBlocks ?? range.blocks]
    const blocks = limits.reduce((least, limit) => (limit < least ? limit : least))
    try {
      const result = await scanTo(endpoint, query, query.from + blocks - 1n)
      range.answered(blocks)
      return result
    } catch (error) {
      if (!isRpcProblem(error, 'too_much', 'timeout') || blocks === 1n) throw error
      range.refused(blocks, error.maxBlocks)
      if (error.kind === 'timeout') throw error
    }
  }
}

export function netMicros({ flows }: Activity, throughBlock: bigint): bigint {
  return flows.reduce((sum, { blockNumber, micros }) => (blockNumber <= throughBlock ? sum + micros : sum), 0n)
}

async function scanTo(endpoint: Endpoint, query: ScanQuery, to: bigint): Promise<Scan> {
  const { network, wallets, from, until } = query
  const end = to === until.number ? until : await readBlock(endpoint, to)
  if (end.time > until.time) throw rpcProblem(endpoint.label, 'moved')
  await assertSameFork(endpoint, query.cursor)

  const addresses = [...new Set(wallets.map(({ address }) => address))]
  const outgoing = await readOutgoing(endpoint, { network, addresses, from, to })
  const events = await readEvents(endpoint, outgoing, end)
  const balances = await readBalances(endpoint, network, end, addresses)
  const activities = new Map<string, Activity>()
  const activityOf = (address: string): Activity => {
    const activity = activities.get(address) ?? { events: [], flows: [], balanceMicros: balances.get(address) }
    activities.set(address, activity)
    return activity
  }
  const addFlow = ({ blockNumber, data }: Log, address: Address, sign: bigint): void => {
    activityOf(address).flows.push({ blockNumber, micros: sign * BigInt(data) })
  }
  for (const event of events) activityOf(event.address).events.push(event)
  for (const log of outgoing) if (log.topics[0] === TRANSFER) addFlow(log, addressIn(log.topics[1]), -1n)

  // Money that came in is in no book. It is read only where it is needed to explain a balance.
  const unexplained = wallets.flatMap(({ address, openingMicros }) => {
    const activity = activityOf(address)
    return openingMicros === undefined || openingMicros + netMicros(activity, to) === activity.balanceMicros
      ? []
      : address
  })
  const incoming = await readIncoming(endpoint, { network, addresses: [...new Set(unexplained)], from, to })
  for (const log of incoming) addFlow(log, addressIn(log.topics[2]), 1n)

  // The last block was the same before and after, so no reorg came between the requests.
  await assertUnmoved(endpoint, end)
  return { end, activityOf }
}
