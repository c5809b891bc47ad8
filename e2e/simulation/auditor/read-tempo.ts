import { type Address, createPublicClient, type Hex, http, parseAbiItem } from 'viem'
import type { ChainTransfer } from './read-chain'
import type { Run } from './run'

const TRANSFER = parseAbiItem('event Transfer(address indexed from, address indexed to, uint256 value)')
const TRANSFER_WITH_MEMO = '0x95777d59'
const FEE_MANAGER = '0xfeec000000000000000000000000000000000000'

/** A transaction that took money from an agent's wallet. */
export interface TempoTransaction {
  hash: string
  block: bigint
  from: string
  /** Read from the transaction's first call, so that a reverted transaction has it too. */
  memo?: string
  /** Empty if the transaction reverted. */
  transfers: ChainTransfer[]
  /** Empty if a sponsor paid the fee. */
  fees: ChainTransfer[]
}

export interface Tempo {
  transactions: TempoTransaction[]
  /** The time of each block that was asked for and exists. */
  blockTimes: Map<bigint, Date>
}

export async function readTempo({ tempo, agents }: Run, blocks: bigint[]): Promise<Tempo | undefined> {
  if (!tempo) return undefined
  const client = createPublicClient({ transport: http(tempo.rpcUrl, { batch: true }), cacheTime: 0 })
  const toBlock = await client.getBlockNumber()
  const logs = await client.getLogs({
    address: tempo.tokens as Address[],
    event: TRANSFER,
    fromBlock: 0n,
    toBlock,
    strict: true,
  })
  const wallets = new Set(agents.map(({ wallet }) => wallet?.toLowerCase()))
  const out = logs
    .map(({ args, transactionHash: transaction, logIndex, blockNumber: block }) => {
      return {
        from: args.from.toLowerCase(),
        to: args.to.toLowerCase(),
        micros: args.value,
        transaction,
        logIndex,
        block,
      }
    })
    .filter(({ from, micros }) => wallets.has(from) && micros > 0n)

  async function readTransaction(hash: Hex): Promise<TempoTransaction> {
    const own = out.filter(({ transaction }) => transaction === hash)
    const sent = await client.request({ method: 'eth_getTransactionByHash', params: [hash] })
    const [{ input = '' } = {}] = (sent as { calls?: { input?: string }[] } | null)?.calls ?? []
    return {
      ...{ hash, block: own[0]!.block, from: own[0]!.from },
      memo: input.startsWith(TRANSFER_WITH_MEMO) ? `0x${input.slice(-64)}` : undefined,
      transfers: own.filter(({ to }) => to !== FEE_MANAGER),
      fees: own.filter(({ to }) => to === FEE_MANAGER),
    }
  }

  const existing = [...new Set(blocks)].filter((block) => block <= toBlock)
  const headers = await Promise.all(existing.map((blockNumber) => client.getBlock({ blockNumber })))
  return {
    transactions: await Promise.all([...new Set(out.map(({ transaction }) => transaction))].map(readTransaction)),
    blockTimes: new Map(headers.map(({ number, timestamp }) => [number, new Date(Number(timestamp) * 1000)])),
  }
}
