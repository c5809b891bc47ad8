import type { Block } from '@/rails/chain/events'
import { readBlock } from '../rpc/blocks'
import type { Endpoint } from '../rpc/endpoint'

export interface Search {
  /** How many blocks before `newest` to look first. */
  guess?: bigint
  /** Accept any block that is at most this much older than the wanted time. */
  slackMs?: number
}

/** Finds the last block at or before `time`, or else block 0. It assumes no fixed interval between blocks. */
export async function findBlockAt(
  endpoint: Endpoint,
  newest: Block,
  time: Date,
  { guess = 1n, slackMs = 0 }: Search = {},
): Promise<Block> {
  if (newest.time <= time || newest.number === 0n) return newest
  let early: Block | undefined
  let late = newest.number
  let next = late - (guess > 0n ? guess : 1n)
  // Exponential search outwards from the guess, which becomes a binary search once the block is bracketed.
  for (let stride = 1n; ; stride *= 2n) {
    const block = await readBlock(endpoint, next > 0n ? next : 0n)
    if (block.time <= time) early = block
    else if (block.number === 0n) return block
    else late = block.number
    if (!early) {
      next = late - stride
      continue
    }
    if (late - early.number === 1n || time.getTime() - early.time.getTime() < slackMs) return early
    const half = (late - early.number) / 2n
    next = early.number + (stride < half ? stride : half)
  }
}
