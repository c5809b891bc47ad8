import { LRUCache } from 'lru-cache'
import type { Hex } from '@/chains/networks'
import type { Block } from '@/rails/chain/news'
import type { Endpoint } from '../rpc/endpoint'
import { rpcProblem } from '../rpc/problem'
import { type Body, readBody } from '../rpc/transactions'
import { memoOf } from './read-transactions'

const BODIES_AT_ONCE = 8
/** Blocks and their transactions together. */
const MOST_KEPT = 100_000

export interface MemoTransaction {
  hash: Hex
  from: string
  memo: Hex
}

interface Kept extends Pick<Body, 'parentHash' | 'time'> {
  transactions: MemoTransaction[]
}

/** The transactions with a memo in the blocks that were read lately, so that all lapses share one reading of each. */
export class Bodies {
  private readonly kept = new LRUCache<Hex, Kept>({
    maxSize: MOST_KEPT,
    sizeCalculation: ({ transactions }) => 1 + transactions.length,
  })

  /** A wallet's, in their order, from after a time until `last`. Each block is its successor's parent, so all are of one fork. */
  async sentBy(endpoint: Endpoint, wallet: string, after: Date, last: Block): Promise<MemoTransaction[]> {
    const found: MemoTransaction[] = []
    for (let { number, hash } = last; number > 0n; number--) {
      const block = this.kept.get(hash) ?? (await this.readBack(endpoint, number)).get(hash)
      if (!block) throw rpcProblem(endpoint.label, 'moved')
      if (block.time <= after) break
      found.unshift(...block.transactions.filter(({ from }) => from === wallet))
      hash = block.parentHash
    }
    return found
  }

  private async readBack(endpoint: Endpoint, newest: bigint): Promise<Map<Hex, Kept>> {
    const readOne = async (number: bigint): Promise<[Hex, Kept]> => {
      const { hash, parentHash, time, transactions } = await readBody(endpoint, number)
      const withMemos = transactions.flatMap((transaction) => {
        const memo = memoOf(transaction)
        return memo ? { hash: transaction.hash, from: transaction.from, memo } : []
      })
      const block = { parentHash, time, transactions: withMemos }
      this.kept.set(hash, block)
      return [hash, block]
    }
    const length = Math.min(BODIES_AT_ONCE, Number(newest))
    return new Map(await Promise.all(Array.from({ length }, (_, back) => readOne(newest - BigInt(back)))))
  }
}
