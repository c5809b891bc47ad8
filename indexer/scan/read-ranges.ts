import { min } from 'es-toolkit/bigint'
import type { Address, Network } from '@/chains/networks'
import { groupBy } from '@/core/group-by'
import { SECOND_MS } from '@/core/time'
import type { Block, BlockId, ChainEvent, Flow } from '@/rails/chain/news'
import type { Endpoint } from '../rpc/endpoint'
import { addressIn, readIncoming, readOutgoing } from '../rpc/logs'
import { isRpcProblem } from '../rpc/problem'
import { readState, type State } from '../rpc/state'
import { netMicros, sumFlows } from './flows'
import { readEvents } from './read-events'

const RANGES_AT_ONCE = 4
/** After this long no further range is begun, so that wallets far behind do not hold back those at the head. */
const READING_MS = 2 * SECOND_MS

export interface RangesQuery {
  network: Network
  /** Each with its balance before the first block, where that is known. */
  wallets: { address: Address; openingMicros?: bigint }[]
  from: bigint
  /** Asks for shorter ranges than the provider takes. */
  mostBlocksPerRange?: bigint
  /** A block to look for among the last block's ancestors. */
  ancestor?: BlockId
}

/** What the blocks of one log request hold, by address, and the state at the last of them. */
export interface Range extends State {
  to: bigint
  events: Map<string, ChainEvent[]>
  flows: Map<string, Flow[]>
  /** Nothing was found, and the last request was for the state of the reading's last block, by its hash. */
  endsOnHash: boolean
}

interface Outgoing extends Pick<Range, 'to' | 'events'>, State {
  from: bigint
}

/**
 * Reads consecutive ranges towards `end`, and at least one. It stops early when its time is up, or at a range that
 * keeps failing. Each range costs two requests: its outgoing logs, and either the balances at its end or, where the
 * node has no such state, its incoming logs. With less, a deposit could hide a transfer that the node left out.
 */
export async function readRanges(endpoint: Endpoint, query: RangesQuery, end: Block): Promise<Range[]> {
  const { network, wallets } = query
  const addresses = [...new Set(wallets.map(({ address }) => address))]
  const stopAt = performance.now() + READING_MS
  const ranges: Range[] = []
  const readClosing = (): Promise<State> => readState(endpoint, network, end, addresses, query.ancestor)
  let closing: State | undefined

  async function readOut(from: bigint, to: bigint): Promise<Outgoing> {
    const logs = await readOutgoing(endpoint, { network, addresses, from, to })
    const events = groupBy(await readEvents(endpoint, network, logs, end), ({ address }) => address)
    return { from, to, events, ...(await readStateAt(to)) }
  }

  async function readStateAt(number: bigint): Promise<State> {
    if (number === end.number) return closing ?? readClosing()
    // A node without the state of the last block has none of earlier blocks either.
    return closing?.balances.size === 0 ? closing : readState(endpoint, network, { number }, addresses)
  }

  async function addDeposits({ from, ...range }: Outgoing, before?: State): Promise<Range> {
    const { to, events, balances } = range
    const flows = new Map(Array.from(events, ([address, own]) => [address, sumFlows(own, [])]))
    // Where what left explains the balance, nothing came in.
    const unexplained = wallets.flatMap(({ address, openingMicros }) => {
      const opening = before ? before.balances.get(address)?.micros : openingMicros
      const net = netMicros(flows.get(address) ?? [], to)
      return opening !== undefined && opening + net === balances.get(address)?.micros ? [] : address
    })
    const incoming = await readIncoming(endpoint, { network, addresses: [...new Set(unexplained)], from, to })
    for (const [address, logs] of groupBy(incoming, ({ topics }) => addressIn(topics[2])))
      flows.set(address, sumFlows(events.get(address) ?? [], logs))
    return { ...range, flows, endsOnHash: !closing && events.size === 0 && unexplained.length === 0 }
  }

  for (;;) {
    const previous = ranges.at(-1)
    const from = previous ? previous.to + 1n : query.from
    if (from > end.number || (ranges.length > RANGES_AT_ONCE && performance.now() > stopAt)) return ranges
    const batch = planBatch(endpoint, query, from, end.number)
    if (batch[0]?.to !== end.number) closing ??= await readClosing()

    const outgoing = batch.map(({ from, to }) => readOut(from, to))
    const results = await Promise.allSettled(
      outgoing.map(async (own, index) => addDeposits(await own, (await outgoing[index - 1]) ?? previous)),
    )
    for (const [index, { blocks }] of batch.entries()) {
      const result = results[index]
      if (result?.status === 'fulfilled') {
        endpoint.range.answered(blocks)
        ranges.push(result.value)
        continue
      }
      const error: unknown = result?.reason
      if (!isRpcProblem(error)) throw error
      const wasTooLong = endpoint.range.failed(blocks, error)
      const needsTime = isRpcProblem(error, 'rate_limited', 'lagging', 'moved')
      // The later ranges of the batch are read again, so that one fault counts once.
      if (wasTooLong || (blocks > 1n && !needsTime && performance.now() < stopAt)) break
      if (ranges.length === 0) throw error
      return ranges
    }
  }
}

/** A length that the provider has yet to answer is tried alone. */
function planBatch(
  { range }: Endpoint,
  { mostBlocksPerRange = range.blocks }: RangesQuery,
  first: bigint,
  last: bigint,
): { from: bigint; to: bigint; blocks: bigint }[] {
  const length = min([range.blocks, mostBlocksPerRange])
  const count = length <= range.provenBlocks ? RANGES_AT_ONCE : 1
  const batch = []
  for (let from = first; from <= last && batch.length < count; from += length) {
    const to = min([from + length - 1n, last])
    batch.push({ from, to, blocks: to - from + 1n })
  }
  return batch
}
