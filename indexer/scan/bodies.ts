import { LRUCache } from 'lru-cache'
import type { Hex } from '@/chains/networks'
import type { Block } from '@/rails/chain/events'
import type { Endpoint } from '../rpc/endpoint'
import { rpcError } from '../rpc/errors'
import { type Body, readBody } from '../rpc/transactions'
import { memoOf } from './read-events'

const BODIES_AT_ONCE = 8
/** The cache's size, counting each block and each transaction as one. */
const MAX_CACHED = 100_000

export interface MemoTransaction {
  hash: Hex
  from: string
  memo: Hex
}

interface CachedBlock extends Pick<Body, 'parentHash' | 'time'> {
  transactions: MemoTransaction[]
}

/** Caches the memo transactions of recent blocks, so that checks of expired Tempo payments read each block once. */
export class BlockBodyCache {
  private readonly cache = new LRUCache<Hex, CachedBlock>({
    maxSize: MAX_CACHED,
    sizeCalculation: ({ transactions }) => 1 + transactions.length,
  })

  /** A wallet's memo transactions from `after` to `last`, oldest first. Following parent hashes keeps to one fork. */
  async sentBy(endpoint: Endpoint, wallet: string, after: Date, last: Block): Promise<MemoTransaction[]> {
    const found: MemoTransaction[] = []
    for (let { number, hash } = last; number > 0n; number--) {
      const block = this.cache.get(hash) ?? (await this.readBack(endpoint, number)).get(hash)
      if (!block) throw rpcError(endpoint.label, 'moved')
      if (block.time <= after) break
      found.unshift(...block.transactions.filter(({ from }) => from === wallet))
      hash = block.parentHash
    }
    return found
  }

  private async readBack(endpoint: Endpoint, newest: bigint): Promise<Map<Hex, CachedBlock>> {
    const readOne = async (number: bigint): Promise<[Hex, CachedBlock]> => {
      const { hash, parentHash, time, transactions } = await readBody(endpoint, number)
      const withMemos = transactions.flatMap((transaction) => {
        const memo = memoOf(transaction)
        return memo ? { hash: transaction.hash, from: transaction.from, memo } : []
      })
      const block = { parentHash, time, transactions: withMemos }
      this.cache.set(hash, block)
      return [hash, block]
    }
    const length = Math.min(BODIES_AT_ONCE, Number(newest))
    return new Map(await Promise.all(Array.from({ length }, (_, back) => readOne(newest - BigInt(back)))))
  }
}
