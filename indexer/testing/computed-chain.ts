import { decodeFunctionData, encodeFunctionResult, type Hex, pad, parseAbi, toHex } from 'viem'
import type { Address, Network } from '@/chains/networks'
import { AUTHORIZATION_USED, TRANSFER } from '../rpc/logs'
import type { Call, Reply } from './rpc-proxy'

const abi = parseAbi([
  'function tryAggregate(bool requireSuccess, (address target, bytes data)[] calls) returns ((bool success, bytes data)[])',
])
const BALANCE_OF = '0x70a08231'
const GET_BLOCK_HASH = '0xee82ac5e'
const FUNDS = 100_000_000n
const FIRST_BLOCK = 1_000_000

export interface ChainTiming {
  blockMs: number
  /** Blocks come early and late, by up to this much. */
  driftMs?: number
  /** For how many blocks the node keeps state. By default it is an archive. */
  keptStates?: number
}

interface Sent {
  block: number
  from: Address
  to: Address
  micros: bigint
  nonce?: Hex
}

/**
 * A node whose blocks are worked out from a clock, for counting requests over more blocks than a local chain can mine.
 * Every address begins with the same funds in each token, and a block's hash is its number.
 */
export function computeChain(network: Network, nowMs: () => number, { blockMs, driftMs = 0, keptStates }: ChainTiming) {
  const token = network.tokens[0]!.address
  const genesisMs = nowMs() - FIRST_BLOCK * blockMs
  const sent: Sent[] = []
  const word = (value: number | bigint) => pad(toHex(value))
  const msOf = (block: number) =>
    genesisMs + block * blockMs + driftMs * Math.sin((block * blockMs) / (4 * driftMs + 1))
  const timestampOf = (block: number) => toHex(Math.floor(msOf(block) / 1000))

  function head() {
    const now = nowMs()
    let block = Math.ceil((now + driftMs - genesisMs) / blockMs)
    while (msOf(block) > now) block--
    return block
  }

  function logsOf({ block, from, to, micros, nonce }: Sent, index: number) {
    const location = { address: token, blockNumber: toHex(block), blockHash: word(block), transactionHash: word(index) }
    const logs = [
      ...(nonce ? [{ topics: [AUTHORIZATION_USED, pad(from), nonce], data: '0x' }] : []),
      { topics: [TRANSFER, pad(from), pad(to)], data: word(micros) },
    ]
    const blockTimestamp = timestampOf(block)
    return logs.map((log, at) => ({ ...location, ...log, blockTimestamp, logIndex: toHex(2 * index + at) }))
  }

  function read(block: number, target: string, data: Hex) {
    const number = Number(`0x${data.slice(10)}`)
    if (data.startsWith(GET_BLOCK_HASH)) return number < block && number >= block - 256 ? number : 0
    const past = sent.filter((one) => one.block <= block && target.toLowerCase() === token)
    if (!data.startsWith(BALANCE_OF)) return Number(past.some(({ nonce }) => nonce === `0x${data.slice(-64)}`))
    const address = `0x${data.slice(-40)}`
    const share = ({ from, to }: Sent) => BigInt(to === address) - BigInt(from === address)
    return past.reduce((sum, one) => sum + share(one) * one.micros, FUNDS)
  }

  function answer({ method, params }: Call): Reply {
    switch (method) {
      case 'eth_chainId':
        return { result: toHex(network.chainId) }
      case 'eth_getBlockByNumber': {
        const block = params[0] === 'latest' ? head() : Number(params[0])
        const header = { number: toHex(block), hash: word(block), timestamp: timestampOf(block) }
        return { result: block <= head() ? header : null }
      }
      case 'eth_getLogs': {
        const [{ fromBlock, toBlock, topics: wanted }] = params
        const logs = sent.flatMap((one, index) =>
          one.block >= Number(fromBlock) && one.block <= Number(toBlock) ? logsOf(one, index) : [],
        )
        return { result: logs.filter(({ topics }) => topics.every((topic, at) => wanted[at]?.includes(topic) ?? true)) }
      }
      case 'eth_getTransactionReceipt': {
        const index = Number(params[0])
        const receipt = { transactionHash: params[0], from: token, status: '0x1', effectiveGasPrice: '0x1' }
        return { result: { ...receipt, logs: logsOf(sent[index]!, index) } }
      }
      case 'eth_call': {
        const block = Number(params[1].blockHash ?? params[1])
        if (keptStates && block < head() - keptStates) return { error: { code: -32000, message: 'missing trie node' } }
        const [, calls] = decodeFunctionData({ abi, data: params[0].data }).args
        const result = calls.map(({ target, data }) => ({ success: true, data: word(read(block, target, data)) }))
        return { result: encodeFunctionResult({ abi, result }) }
      }
      default:
        return { error: { code: -32601, message: 'method not found' } }
    }
  }

  /** Puts a transfer of the network's first token in the next block. With a nonce, it spends an authorization. */
  const send = (transfer: Omit<Sent, 'block'>) => void sent.push({ ...transfer, block: head() + 1 })
  return { answer, head, send }
}
