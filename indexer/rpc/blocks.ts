import { toHex } from 'viem'
import { z } from 'zod'
import type { Hex } from '@/chains/networks'
import { fromUnixSeconds } from '@/core/time'
import type { Block, BlockId } from '@/rails/chain/events'
import type { Endpoint } from './endpoint'
import { rpcError } from './errors'

export const quantitySchema = z
  .string()
  .regex(/^0x[0-9a-f]{1,15}$/i)
  .transform(BigInt)

export const wordSchema = z
  .string()
  .toLowerCase()
  .regex(/^0x[0-9a-f]{64}$/)
  .transform((word) => word as Hex)

export const timestampSchema = quantitySchema.transform((seconds) => fromUnixSeconds(Number(seconds))).pipe(z.date())

const blockSchema = z.object({ number: quantitySchema, hash: wordSchema, timestamp: timestampSchema }).nullable()

export async function readBlock(endpoint: Endpoint, number: bigint | 'latest'): Promise<Block> {
  const tag = number === 'latest' ? number : toHex(number)
  const block = await endpoint.request('eth_getBlockByNumber', [tag, false], blockSchema)
  if (!block) throw rpcError(endpoint.label, 'lagging')
  if (number !== 'latest' && block.number !== number) throw rpcError(endpoint.label, 'malformed')
  return { number: block.number, hash: block.hash, time: block.timestamp }
}

/** Whether the block is on the node's chain. Throws, instead of returning false, if the node is behind it. */
export async function hasBlock(endpoint: Endpoint, { number, hash }: BlockId): Promise<boolean> {
  return (await readBlock(endpoint, number)).hash === hash
}

/** Throws `moved` if a block that this job has just read is no longer on the node's chain. */
export async function assertStillOnChain(endpoint: Endpoint, block: BlockId): Promise<void> {
  if (!(await hasBlock(endpoint, block))) throw rpcError(endpoint.label, 'moved')
}

/** Throws `other_fork` if a wallet's stored cursor is not on the node's chain, which suggests a reorg. */
export async function assertSameFork(endpoint: Endpoint, cursor: BlockId): Promise<Block> {
  const block = await readBlock(endpoint, cursor.number)
  if (block.hash !== cursor.hash) throw rpcError(endpoint.label, 'other_fork')
  return block
}
