import { type Address, createPublicClient, http, parseAbi } from 'viem'
import type { Run } from './run'
import { isSame } from './values'

const EVENTS = parseAbi([
  'event Transfer(address indexed from, address indexed to, uint256 value)',
  'event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce)',
  'event AuthorizationCanceled(address indexed authorizer, bytes32 indexed nonce)',
])

/** Money that left an agent's wallet. */
export interface ChainTransfer {
  from: string
  to: string
  micros: bigint
  transaction: string
  logIndex: number
  block: bigint
  /** The nonce of the authorization that moved the money, if any. */
  nonce?: string
}

export interface Chain {
  transfers: ChainTransfer[]
  /** The block in which a nonce was used or cancelled, by `wallet nonce`. */
  spentNonces: Map<string, bigint>
  /** The time of each block that was asked for and exists. */
  blockTimes: Map<bigint, Date>
}

export async function readChain({ chain, agents }: Run, blocks: bigint[]): Promise<Chain> {
  const client = createPublicClient({ transport: http(chain.rpcUrl, { batch: true }), cacheTime: 0 })
  const toBlock = await client.getBlockNumber()
  const range = { address: chain.usdc as Address, fromBlock: chain.fromBlock, toBlock }
  const logs = toBlock < chain.fromBlock ? [] : await client.getLogs({ ...range, events: EVENTS, strict: true })
  const wallets = new Set(agents.map(({ wallet }) => wallet?.toLowerCase()))

  const transfers: ChainTransfer[] = []
  const spentNonces = new Map<string, bigint>()
  for (const [index, log] of logs.entries()) {
    const { transactionHash: transaction, logIndex, blockNumber: block } = log
    if (log.eventName !== 'Transfer') {
      spentNonces.set(`${log.args.authorizer} ${log.args.nonce}`.toLowerCase(), block)
      continue
    }
    const [from, to] = [log.args.from.toLowerCase(), log.args.to.toLowerCase()]
    if (!wallets.has(from) || log.args.value === 0n) continue
    // USDC marks a nonce as used in the log just before its transfer.
    const mark = logs[index - 1]
    const isPaired =
      mark?.eventName === 'AuthorizationUsed' &&
      mark.transactionHash === transaction &&
      isSame(mark.args.authorizer, from)
    const nonce = isPaired ? mark.args.nonce : undefined
    transfers.push({ from, to, micros: log.args.value, transaction, logIndex, block, nonce })
  }

  const existing = [...new Set(blocks)].filter((block) => block <= toBlock)
  const headers = await Promise.all(existing.map((blockNumber) => client.getBlock({ blockNumber })))
  const blockTimes = new Map(headers.map(({ number, timestamp }) => [number, new Date(Number(timestamp) * 1000)]))
  return { transfers, spentNonces, blockTimes }
}
