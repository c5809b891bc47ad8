import { chunk } from 'es-toolkit'
import { decodeFunctionData, parseAbi } from 'viem'
import type { Address, Hex, Network } from '@/chains/networks'
import { groupBy } from '@/core/group-by'
import type { Block, ChainEvent, SentTransaction } from '@/rails/chain/events'
import { FEE_MANAGER, type TempoTransfer } from '@/rails/mpp/messages/terms'
import { assertStillOnChain, readBlock } from '../rpc/blocks'
import type { Endpoint } from '../rpc/endpoint'
import { rpcError } from '../rpc/errors'
import { addressIn, AUTHORIZATION_USED, type Log, TRANSFER } from '../rpc/logs'
import { readReceipt, readTransaction, type Receipt, type Transaction } from '../rpc/transactions'

/** A `ChainEvent` before its block has been looked up and checked. */
export type LogEvent = Pick<ChainEvent, 'reference' | 'transfer' | 'sent'> & { log: Log }

function transferIn({ address, topics, data, logIndex }: Log): NonNullable<ChainEvent['transfer']> {
  return { asset: address, payTo: addressIn(topics[2]), amountMicros: BigInt(data), logIndex }
}

const HEADERS_AT_ONCE = 8
const MAX_HEADERS = 200

/** Turns the wallets' outgoing logs, given in order, into events on the chain that ends at `end`. */
export async function readEvents(endpoint: Endpoint, network: Network, logs: Log[], end: Block): Promise<ChainEvent[]> {
  const logEvents =
    network.protocol === 'mpp' ? await readTransactions(endpoint, network, logs) : pairAuthorizations(endpoint, logs)
  return attachBlocks(endpoint, logEvents, end)
}

/** Adds its block to each event, and checks that the block is on the chain that ends at `end`. */
export async function attachBlocks(endpoint: Endpoint, logEvents: LogEvent[], end: Block): Promise<ChainEvent[]> {
  const headers = await readHeaders(endpoint, logEvents, end)
  const events = logEvents.map(({ log, ...rest }): ChainEvent => {
    const block = headers.get(log.blockNumber) ?? { number: log.blockNumber, hash: log.blockHash, time: timeIn(log) }
    if (block.hash !== log.blockHash || block.time > end.time) throw rpcError(endpoint.label, 'moved')
    return { address: addressIn(log.topics[1]), block, transaction: log.transactionHash, ...rest }
  })
  // Several nodes can serve one URL. If the last log is on our chain, so are the others of the same answer.
  const last = events.at(-1)?.block
  if (last && !headers.has(last.number)) await assertStillOnChain(endpoint, last)
  return events
}

function pairAuthorizations(endpoint: Endpoint, logs: Log[]): LogEvent[] {
  return logs.flatMap((log, index): LogEvent[] => {
    const [event, , subject] = log.topics
    if (event === AUTHORIZATION_USED) {
      // A used nonce without its transfer would look like a cancellation, and release budget that was spent.
      if (!isPair(log, logs[index + 1])) throw rpcError(endpoint.label, 'malformed', { note: 'a missing log' })
      return []
    }
    if (event !== TRANSFER) return [{ log, reference: subject }]
    const transfer = transferIn(log)
    const before = logs[index - 1]
    if (before && isPair(before, log)) return [{ log, reference: before.topics[2], transfer }]
    // Ignore transfers of zero: anyone can make one from any wallet, and address poisoners do.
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

/** Reads the block headers of the logs that carry no timestamp. */
async function readHeaders(endpoint: Endpoint, logEvents: LogEvent[], end: Block): Promise<Map<bigint, Block>> {
  const untimed = logEvents.filter(({ log }) => timeIn(log).getTime() === 0 && log.blockNumber !== end.number)
  const numbers = [...new Set(untimed.map(({ log }) => log.blockNumber))]
  if (numbers.length > MAX_HEADERS) throw rpcError(endpoint.label, 'too_much')
  const headers = new Map([[end.number, end]])
  for (const batch of chunk(numbers, HEADERS_AT_ONCE)) {
    const blocks = await Promise.all(batch.map((number) => readBlock(endpoint, number)))
    for (const block of blocks) headers.set(block.number, block)
  }
  return headers
}

const TRANSACTIONS_AT_ONCE = 8
const MAX_TRANSACTIONS = 200

const abi = parseAbi([
  'function transfer(address to, uint256 amount)',
  'function transferWithMemo(address to, uint256 amount, bytes32 memo)',
])

/**
 * Reads the whole Tempo transaction behind each log. Logs alone are not enough: a reverted payment logs only its fee,
 * and a payment must be matched on all of its transfers.
 */
async function readTransactions(endpoint: Endpoint, network: Network, logs: Log[]): Promise<LogEvent[]> {
  // Ignore transfers of zero: anyone can make one from any wallet, and address poisoners do.
  const moving = logs.filter(({ data }) => BigInt(data) > 0n)
  const groups = [...groupBy(moving, ({ transactionHash, topics }) => `${transactionHash} ${topics[1]}`).values()]
  if (groups.length > MAX_TRANSACTIONS && moving[0]?.blockNumber !== moving.at(-1)?.blockNumber)
    throw rpcError(endpoint.label, 'too_much')

  const read = async (seen: [Log, ...Log[]]): Promise<LogEvent[]> => {
    const { transactionHash, topics, blockHash } = seen[0]
    const logEvents = await readTempoEvents(endpoint, network, transactionHash, addressIn(topics[1]))
    if (logEvents.some(({ log }) => log.blockHash !== blockHash)) throw rpcError(endpoint.label, 'moved')
    if (logEvents.length < seen.length) throw rpcError(endpoint.label, 'malformed', { note: 'a missing log' })
    return logEvents
  }
  const logEvents: LogEvent[] = []
  for (const batch of chunk(groups, TRANSACTIONS_AT_ONCE))
    logEvents.push(...(await Promise.all(batch.map(read))).flat())
  return logEvents
}

/** Reads every transfer, fees included, that one Tempo transaction took from a wallet. */
export async function readTempoEvents(
  endpoint: Endpoint,
  network: Network,
  hash: Hex,
  wallet: Address,
): Promise<LogEvent[]> {
  const tokens: string[] = network.tokens.map(({ address }) => address)
  const receipt = await readReceipt(endpoint, hash, tokens)
  const logs = receipt.transfers.filter(({ topics, data }) => addressIn(topics[1]) === wallet && BigInt(data) > 0n)
  const transaction = receipt.from === wallet ? await readTransaction(endpoint, hash) : undefined
  const sent = transaction && toSent(transaction, receipt)
  if (sent && tokens.includes(sent.token) && lacksLogs(logs, sent, transaction, receipt))
    throw rpcError(endpoint.label, 'malformed', { note: 'a missing log' })
  const reference = transaction && memoOf(transaction)
  return logs.map((log) => ({ log, reference, sent, transfer: transferIn(log) }))
}

export function memoOf({ calls }: Transaction): Hex | undefined {
  return calls?.map(({ data }) => decodeTransfer(data)?.memo).find((memo) => memo)
}

function toSent({ calls, validBefore }: Transaction, { hasReverted }: Receipt): SentTransaction | undefined {
  const token = calls?.[0]?.to
  if (!token) return undefined
  const transfers = calls.flatMap(({ to, data }) => (to === token && decodeTransfer(data)) || [])
  if (transfers.length < calls.length) return undefined
  return { token, transfers, validBefore: validBefore ?? undefined, hasReverted }
}

function decodeTransfer(data: Hex): TempoTransfer | undefined {
  try {
    const [to, amount, memo] = decodeFunctionData({ abi, data }).args
    return { to: to.toLowerCase() as Address, amount: amount.toString(), memo }
  } catch {
    return undefined
  }
}

/** Whether a receipt is incomplete. Booking it would understate the fee, or flag our own payment as foreign. */
function lacksLogs(logs: Log[], sent: SentTransaction, transaction: Transaction, { isFree }: Receipt): boolean {
  const paid = sent.hasReverted ? 0 : sent.transfers.filter(({ amount }) => amount !== '0').length
  const owesFee = !isFree && !transaction.feePayerSignature && transaction.feeToken === sent.token
  const hasFee = logs.slice(paid).some(({ topics }) => addressIn(topics[2]) === FEE_MANAGER)
  return logs.length < paid || (owesFee && !hasFee)
}
