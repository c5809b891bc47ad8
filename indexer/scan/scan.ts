import { min } from 'es-toolkit/bigint'
import type { Address } from '@/chains/networks'
import { monthOf, spanOf } from '@/core/month'
import { addMs } from '@/core/time'
import type { Balance, Block, BlockId, ChainEvent, Flow } from '@/rails/chain/news'
import { findBlockAt } from '../locate/find-block'
import { assertSameFork, assertUnmoved, readBlock } from '../rpc/blocks'
import type { Endpoint } from '../rpc/endpoint'
import { MOST_BLOCKS } from '../rpc/log-range'
import { rpcProblem } from '../rpc/problem'
import { VISIBLE_ANCESTORS } from '../rpc/state'
import { type Range, type RangesQuery, readRanges } from './read-ranges'

const MOST_RANGES = 200n

export interface ScanQuery extends Omit<RangesQuery, 'ancestor'> {
  /** The scan ends here, or sooner if that takes too many requests. */
  until: Block
  mostBlocks?: bigint
  /** A block of the books, which the answer must share a chain with. */
  cursor: BlockId
  /** Where the caller knows it, the cursor's header need not be read. */
  cursorTime?: Date
  /** For a scan that follows the cursor: end at a month's last block, so that its balance is read. */
  withinMonth?: boolean
}

/** What the scanned blocks hold for one address. Each list is in the order of the blocks. */
export interface Activity {
  events: ChainEvent[]
  flows: Flow[]
  /** The balance at the end of each range whose state the node has. */
  checkpoints: { number: bigint; micros: bigint }[]
  /** At the end of the scan, if the node has that state. */
  balance?: Balance
}

export interface Scan {
  end: Block
  /** How many ranges of logs it took. */
  rangeCount: number
  activityOf(address: Address): Activity
}

/** Reads a run of blocks, all from one chain. Its ranges share the requests that make sure of that. */
export async function scan(endpoint: Endpoint, query: ScanQuery): Promise<Scan> {
  const { from, until, cursor, cursorTime, mostBlocks = MOST_BLOCKS } = query
  const blocks = min([until.number - from + 1n, mostBlocks, MOST_BLOCKS, MOST_RANGES * endpoint.range.blocks])
  const furthest = from + blocks - 1n
  const last = furthest === until.number ? until : await readBlock(endpoint, furthest)
  if (last.time > until.time) throw rpcProblem(endpoint.label, 'moved')
  // Near the head, the request for the balances also tells whether the cursor is on this chain.
  const isNear = cursorTime !== undefined && last.number - cursor.number <= VISIBLE_ANCESTORS
  const start = isNear ? { ...cursor, time: cursorTime } : await assertSameFork(endpoint, cursor)
  const goal = query.withinMonth ? await findEndWithinMonth(endpoint, start, last) : last

  const ranges = await readRanges(endpoint, { ...query, ancestor: isNear ? cursor : undefined }, goal)
  const { to = goal.number, endsOnHash, hasAncestor } = ranges.at(-1) ?? {}
  const end = to === goal.number ? goal : await readBlock(endpoint, to)
  const isCursorInDoubt = isNear && !hasAncestor
  if (isCursorInDoubt) await assertSameFork(endpoint, cursor)
  // The last block was the same before and after, so no reorg came between the requests. In a quiet scan the request
  // for its state has shown that. If the node gave the state of a block that it has left, the next scan finds the fork.
  if (!endsOnHash || isCursorInDoubt) await assertUnmoved(endpoint, last)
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
  if (end.number < first.number) throw rpcProblem(endpoint.label, 'moved')
  return end
}
