import { chunk } from 'es-toolkit'
import { decodeFunctionData, parseAbi } from 'viem'
import type { Address, Hex, Network } from '@/chains/networks'
import { groupBy } from '@/core/group-by'
import type { SentTransaction } from '@/rails/chain/news'
import { FEE_MANAGER, type TempoTransfer } from '@/rails/mpp/messages/terms'
import type { Endpoint } from '../rpc/endpoint'
import { addressIn, type Log } from '../rpc/logs'
import { rpcProblem } from '../rpc/problem'
import { readReceipt, readTransaction, type Receipt, type Transaction } from '../rpc/transactions'
import { type Step, transferIn } from './step'

const TRANSACTIONS_AT_ONCE = 8
const MOST_TRANSACTIONS = 200

const abi = parseAbi([
  'function transfer(address to, uint256 amount)',
  'function transferWithMemo(address to, uint256 amount, bytes32 memo)',
])

/**
 * On Tempo a log only leads to its transaction. A revert logs nothing but its fee, and a payment is all of its
 * transfers or none, so each transaction is read whole.
 */
export async function readTransactions(endpoint: Endpoint, network: Network, logs: Log[]): Promise<Step[]> {
  // Anyone can send nothing from any wallet, and address poisoners do.
  const moving = logs.filter(({ data }) => BigInt(data) > 0n)
  const groups = [...groupBy(moving, ({ transactionHash, topics }) => `${transactionHash} ${topics[1]}`).values()]
  if (groups.length > MOST_TRANSACTIONS && moving[0]?.blockNumber !== moving.at(-1)?.blockNumber)
    throw rpcProblem(endpoint.label, 'too_much')

  const read = async (seen: [Log, ...Log[]]): Promise<Step[]> => {
    const { transactionHash, topics, blockHash } = seen[0]
    const steps = await readSteps(endpoint, network, transactionHash, addressIn(topics[1]))
    if (steps.some(({ log }) => log.blockHash !== blockHash)) throw rpcProblem(endpoint.label, 'moved')
    if (steps.length < seen.length) throw rpcProblem(endpoint.label, 'malformed', { note: 'a missing log' })
    return steps
  }
  const steps: Step[] = []
  for (const batch of chunk(groups, TRANSACTIONS_AT_ONCE)) steps.push(...(await Promise.all(batch.map(read))).flat())
  return steps
}

/** All that one transaction took from a wallet. */
export async function readSteps(endpoint: Endpoint, network: Network, hash: Hex, wallet: Address): Promise<Step[]> {
  const tokens: string[] = network.tokens.map(({ address }) => address)
  const receipt = await readReceipt(endpoint, hash, tokens)
  const logs = receipt.transfers.filter(({ topics, data }) => addressIn(topics[1]) === wallet && BigInt(data) > 0n)
  const transaction = receipt.from === wallet ? await readTransaction(endpoint, hash) : undefined
  const sent = transaction && toSent(transaction, receipt)
  if (sent && tokens.includes(sent.token) && lacksLogs(logs, sent, transaction, receipt))
    throw rpcProblem(endpoint.label, 'malformed', { note: 'a missing log' })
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

/** Booked without one of its logs, a payment would have too low a fee, or pass for another's transfer. */
function lacksLogs(logs: Log[], sent: SentTransaction, transaction: Transaction, { isFree }: Receipt): boolean {
  const paid = sent.hasReverted ? 0 : sent.transfers.filter(({ amount }) => amount !== '0').length
  const owesFee = !isFree && !transaction.feePayerSignature && transaction.feeToken === sent.token
  const hasFee = logs.slice(paid).some(({ topics }) => addressIn(topics[2]) === FEE_MANAGER)
  return logs.length < paid || (owesFee && !hasFee)
}
