import { chunk } from 'es-toolkit'
import type { Network } from '@/chains/networks'
import type { Block, ChainEvent } from '@/rails/chain/news'
import { assertUnmoved, readBlock } from '../rpc/blocks'
import type { Endpoint } from '../rpc/endpoint'
import { addressIn, AUTHORIZATION_USED, type Log, TRANSFER } from '../rpc/logs'
import { rpcProblem } from '../rpc/problem'
import { readTransactions } from './read-transactions'
import { type Step, transferIn } from './step'

const HEADERS_AT_ONCE = 8
const MOST_HEADERS = 200

/** Reads outgoing logs, in their order, as events on the chain that ends in `end`. */
export async function readEvents(endpoint: Endpoint, network: Network, logs: Log[], end: Block): Promise<ChainEvent[]> {
  const steps = network.protocol === 'mpp' ? await readTransactions(endpoint, network, logs) : pairUp(endpoint, logs)
  return placeSteps(endpoint, steps, end)
}

/** Gives each step its block, on the chain that ends in `end`. */
export async function placeSteps(endpoint: Endpoint, steps: Step[], end: Block): Promise<ChainEvent[]> {
  const headers = await readHeaders(endpoint, steps, end)
  const events = steps.map(({ log, ...rest }): ChainEvent => {
    const block = headers.get(log.blockNumber) ?? { number: log.blockNumber, hash: log.blockHash, time: timeIn(log) }
    if (block.hash !== log.blockHash || block.time > end.time) throw rpcProblem(endpoint.label, 'moved')
    return { address: addressIn(log.topics[1]), block, transaction: log.transactionHash, ...rest }
  })
  // One URL can hide several nodes. If the last log is on our chain, so are those that came with it.
  const last = events.at(-1)?.block
  if (last && !headers.has(last.number)) await assertUnmoved(endpoint, last)
  return events
}

function pairUp(endpoint: Endpoint, logs: Log[]): Step[] {
  return logs.flatMap((log, index): Step[] => {
    const [event, , subject] = log.topics
    if (event === AUTHORIZATION_USED) {
      // Without its transfer it would read as a cancellation, and give back budget that was spent.
      if (!isPair(log, logs[index + 1])) throw rpcProblem(endpoint.label, 'malformed', { note: 'a missing log' })
      return []
    }
    if (event !== TRANSFER) return [{ log, reference: subject }]
    const transfer = transferIn(log)
    const before = logs[index - 1]
    if (before && isPair(before, log)) return [{ log, reference: before.topics[2], transfer }]
    // Anyone can send nothing from any wallet, and address poisoners do.
    return transfer.amountMicros === 0n ? [] : [{ log, transfer }]
  })
}

function isPair(used: Log, next?: Log): boolean {
  return (
    used.topics[0] === AUTHORIZATION_USED &&
    next?.topics[0] === TRANSFER &&
    next.topics[1] === used.topics[1] &&
    next.transactionHash === used.transactionHash &&
    next.logIndex === used.logIndex + 1
  )
}

function timeIn(log: Log): Date {
  return log.blockTimestamp ?? new Date(0)
}

/** Only for logs that do not tell their block's time. */
async function readHeaders(endpoint: Endpoint, steps: Step[], end: Block): Promise<Map<bigint, Block>> {
  const untimed = steps.filter(({ log }) => timeIn(log).getTime() === 0 && log.blockNumber !== end.number)
  const numbers = [...new Set(untimed.map(({ log }) => log.blockNumber))]
  if (numbers.length > MOST_HEADERS) throw rpcProblem(endpoint.label, 'too_much')
  const headers = new Map([[end.number, end]])
  for (const batch of chunk(numbers, HEADERS_AT_ONCE)) {
    const blocks = await Promise.all(batch.map((number) => readBlock(endpoint, number)))
    for (const block of blocks) headers.set(block.number, block)
  }
  return headers
}
