import { min } from 'es-toolkit/bigint'
import type { Address, Network } from '@/chains/networks'
import { groupBy } from '@/core/group-by'
import { monthOf, spanOf } from '@/core/month'
import { addMs, SECOND_MS } from '@/core/time'
import type { Balance, Block, BlockId, ChainEvent, Flow } from '@/rails/chain/events'
import { findBlockAt } from '../locate/find-block'
import { assertSameFork, assertStillOnChain, readBlock } from '../rpc/blocks'
import type { Endpoint } from '../rpc/endpoint'
import { isRpcError, rpcError } from '../rpc/errors'
import { MAX_BLOCKS } from '../rpc/log-range'
import { addressIn, type Log, readIncoming, readOutgoing } from '../rpc/logs'
import { readState, type State, VISIBLE_ANCESTORS } from '../rpc/state'
import { readEvents } from './read-events'

const MAX_RANGES = 200n

export interface ScanQuery extends Omit<RangesQuery, 'ancestor'> {
  /** The scan's last block. The scan stops sooner if reaching it would take too many requests. */
  until: Block
  maxBlocks?: bigint
  /** The wallets' stored cursor. The scan fails unless this block is on the chain that it reads. */
  cursor: BlockId
  /** The time of the cursor's block, if known. It saves a request. */
  cursorTime?: Date
  /** Stop at the month's last block, so that statements get its closing balance. `from` must follow the cursor. */
  withinMonth?: boolean
}

/** What the scanned blocks hold for one address. Each list is in the order of the blocks. */
export interface Activity {
  events: ChainEvent[]
  flows: Flow[]
  /** The balance at the end of each range whose state the node has. */
  checkpoints: { number: bigint; micros: bigint }[]
  /** The balance at the scan's last block, if the node has that state. */
  balance?: Balance
}

export interface Scan {
  end: Block
  /** How many ranges of logs it took. */
  rangeCount: number
  activityOf(address: Address): Activity
}

/** Reads the wallets' activity in a run of blocks, and checks that all of it comes from one fork. */
export async function scan(endpoint: Endpoint, query: ScanQuery): Promise<Scan> {
  const { from, until, cursor, cursorTime, maxBlocks = MAX_BLOCKS } = query
  const blocks = min([until.number - from + 1n, maxBlocks, MAX_BLOCKS, MAX_RANGES * endpoint.range.blocks])
  const furthest = from + blocks - 1n
  const last = furthest === until.number ? until : await readBlock(endpoint, furthest)
  if (last.time > until.time) throw rpcError(endpoint.label, 'moved')
  // Near the head, the request for the balances also tells whether the cursor is on this chain.
  const isNear = cursorTime !== undefined && last.number - cursor.number <= VISIBLE_ANCESTORS
  const start = isNear ? { ...cursor, time: cursorTime } : await assertSameFork(endpoint, cursor)
  const goal = query.withinMonth ? await findEndWithinMonth(endpoint, start, last) : last

  const ranges = await readRanges(endpoint, { ...query, ancestor: isNear ? cursor : undefined }, goal)
  const { to = goal.number, endsOnHash, hasAncestor } = ranges.at(-1) ?? {}
  const end = to === goal.number ? goal : await readBlock(endpoint, to)
  const isCursorInDoubt = isNear && !hasAncestor
  if (isCursorInDoubt) await assertSameFork(endpoint, cursor)
  // If the last block is unchanged, no reorg happened between the requests. An empty scan has proved that already, by
  // reading state by hash. Should a node serve the state of an orphaned block, the next scan finds the fork.
  if (!endsOnHash || isCursorInDoubt) await assertStillOnChain(endpoint, last)
  return { end, rangeCount: ranges.length, activityOf: (address) => joinRanges(ranges, address) }
}

function joinRanges(ranges: Range[], address: Address): Activity {
  return {
    events: ranges.flatMap(({ events }) => events.get(address) ?? []),
    flows: ranges.flatMap(({ flows }) => flows.get(address) ?? []),
    checkpoints: ranges.flatMap(({ to, balances }) => {
      const balance = balances.get(address)
      return balance ? { number: to, micros: balance.micros } : []
    }),
    balance: ranges.at(-1)?.balances.get(address),
  }
}

/** `last`, or sooner the last block of the month that the block after the cursor is in. */
async function findEndWithinMonth(endpoint: Endpoint, cursor: Block, last: Block): Promise<Block> {
  if (monthOf(cursor.time) === monthOf(last.time)) return last
  const first = await readBlock(endpoint, cursor.number + 1n)
  const end = await findBlockAt(endpoint, last, addMs(spanOf(monthOf(first.time)).until, -1))
  if (end.number < first.number) throw rpcError(endpoint.label, 'moved')
  return end
}

const RANGES_AT_ONCE = 4
/** A scan starts no new range after this long, so that wallets far behind do not delay those at the head. */
const SCAN_TIME_LIMIT_MS = 2 * SECOND_MS

export interface RangesQuery {
  network: Network
  /** `openingMicros` is the wallet's balance before block `from`, if known. */
  wallets: { address: Address; openingMicros?: bigint }[]
  from: bigint
  /** Set to ask for shorter ranges than the provider allows. */
  maxBlocksPerRange?: bigint
  /** A block to look for among the last block's ancestors. */
  ancestor?: BlockId
}

/** The events and flows of one log request's blocks, by address, and the state at its last block. */
export interface Range extends State {
  to: bigint
  events: Map<string, ChainEvent[]>
  flows: Map<string, Flow[]>
  /** The range was empty, and its last request named the final block by hash, which rules out a reorg. */
  endsOnHash: boolean
}

interface Outgoing extends Pick<Range, 'to' | 'events'>, State {
  from: bigint
}

/**
 * Reads consecutive ranges towards `end`: at least one, then until time is up or a range keeps failing. Each range
 * costs two requests: its outgoing logs, and its closing balances (or, if the node has pruned them, its incoming logs).
 * Without the second, a deposit could hide a transfer that the node omitted.
 */
async function readRanges(endpoint: Endpoint, query: RangesQuery, end: Block): Promise<Range[]> {
  const { network, wallets } = query
  const addresses = [...new Set(wallets.map(({ address }) => address))]
  const stopAt = performance.now() + SCAN_TIME_LIMIT_MS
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
    // If the outgoing transfers explain a wallet's balance, it had no deposits, so its incoming logs are skipped.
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
      if (!isRpcError(error)) throw error
      const wasTooLong = endpoint.range.failed(blocks, error)
      const needsTime = isRpcError(error, 'rate_limited', 'lagging', 'moved')
      // Discard the batch's later ranges and read them again, so that one failure shrinks the range only once.
      if (wasTooLong || (blocks > 1n && !needsTime && performance.now() < stopAt)) break
      if (ranges.length === 0) throw error
      return ranges
    }
  }
}

/** Chooses the next ranges to read in parallel. A length that has not succeeded yet is tried alone. */
function planBatch(
  { range }: Endpoint,
  { maxBlocksPerRange = range.blocks }: RangesQuery,
  first: bigint,
  last: bigint,
): { from: bigint; to: bigint; blocks: bigint }[] {
  const length = min([range.blocks, maxBlocksPerRange])
  const count = length <= range.provenBlocks ? RANGES_AT_ONCE : 1
  const batch = []
  for (let from = first; from <= last && batch.length < count; from += length) {
    const to = min([from + length - 1n, last])
    batch.push({ from, to, blocks: to - from + 1n })
  }
  return batch
}

/** Sums one wallet's transfers by block. Transfers of zero or to itself move no money, and are left out. */
export function sumFlows(events: ChainEvent[], incoming: Log[]): Flow[] {
  const flows = new Map<bigint, Flow>()
  const flowAt = (blockNumber: bigint): Flow => {
    const flow = flows.get(blockNumber) ?? { blockNumber, inMicros: 0n, inCount: 0, outMicros: 0n }
    flows.set(blockNumber, flow)
    return flow
  }
  for (const { address, block, transfer } of events) {
    if (!transfer || transfer.amountMicros === 0n || transfer.payTo === address) continue
    const flow = flowAt(block.number)
    flow.outMicros += transfer.amountMicros
    flow.outAt = block.time
  }
  for (const { blockNumber, data, topics } of incoming) {
    const micros = BigInt(data)
    if (micros === 0n || topics[1] === topics[2]) continue
    const flow = flowAt(blockNumber)
    flow.inMicros += micros
    flow.inCount++
  }
  return [...flows.values()].sort((a, b) => Number(a.blockNumber - b.blockNumber))
}

/** What came in less what went out, up to and including a block. */
export function netMicros(flows: Flow[], throughBlock: bigint): bigint {
  return flows.reduce(
    (sum, flow) => (flow.blockNumber <= throughBlock ? sum + flow.inMicros - flow.outMicros : sum),
    0n,
  )
}
