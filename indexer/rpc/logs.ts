import { chunk } from 'es-toolkit'
import { pad, toEventSelector, toHex } from 'viem'
import { z } from 'zod'
import type { Address, Hex, Network } from '@/chains/networks'
import { quantitySchema, timestampSchema, wordSchema } from './blocks'
import type { Endpoint } from './endpoint'
import { rpcError } from './errors'

export const TRANSFER = toEventSelector('Transfer(address,address,uint256)')
export const AUTHORIZATION_USED = toEventSelector('AuthorizationUsed(address,bytes32)')
const AUTHORIZATION_CANCELED = toEventSelector('AuthorizationCanceled(address,bytes32)')
const ADDRESSES_PER_REQUEST = 500

export const logSchema = z
  .object({
    address: z.string().toLowerCase(),
    topics: z.tuple([wordSchema, wordSchema, wordSchema]),
    data: z.string().regex(/^0x(?:[0-9a-f]{64})?$/i),
    blockNumber: quantitySchema,
    blockHash: wordSchema,
    /** Older nodes omit the timestamp, or give zero. */
    blockTimestamp: timestampSchema.nullish(),
    transactionHash: wordSchema,
    logIndex: quantitySchema.transform(Number),
    removed: z.literal(false).nullish(),
  })
  .refine((log) => log.topics[0] !== TRANSFER || log.data !== '0x')

export type Log = z.output<typeof logSchema>

export interface LogQuery {
  network: Network
  addresses: Address[]
  from: bigint
  to: bigint
}

export function addressIn(topic: Hex): Address {
  return `0x${topic.slice(-40)}`
}

/** Reads the wallets' outgoing transfers and nonce events, in one filter so that they come from the same fork. */
export function readOutgoing(endpoint: Endpoint, query: LogQuery): Promise<Log[]> {
  const events = query.network.protocol === 'mpp' ? [TRANSFER] : [TRANSFER, AUTHORIZATION_USED, AUTHORIZATION_CANCELED]
  return readLogs(endpoint, query, (wallets) => [events, wallets])
}

export function readIncoming(endpoint: Endpoint, query: LogQuery): Promise<Log[]> {
  return readLogs(endpoint, query, (wallets) => [[TRANSFER], null, wallets])
}

async function readLogs(
  endpoint: Endpoint,
  { network, addresses, from, to }: LogQuery,
  topicsFor: (wallets: Hex[]) => (Hex[] | null)[],
): Promise<Log[]> {
  const tokens: string[] = network.tokens.map(({ address }) => address)
  const logs = new Map<string, Log>()
  for (const batch of chunk(addresses, ADDRESSES_PER_REQUEST)) {
    const topics = topicsFor(batch.map((wallet) => pad(wallet)))
    const filter = {
      address: tokens.length === 1 ? tokens[0] : tokens,
      topics,
      fromBlock: toHex(from),
      toBlock: toHex(to),
    }
    for (const log of await endpoint.request('eth_getLogs', [filter], z.array(logSchema))) {
      const fits = log.topics.every((topic, index) => topics[index]?.includes(topic) ?? true)
      if (!fits || !tokens.includes(log.address) || log.blockNumber < from || log.blockNumber > to)
        throw rpcError(endpoint.label, 'malformed', { note: 'a log that was not asked for' })
      logs.set(`${log.blockHash} ${log.transactionHash} ${log.logIndex}`, log)
    }
  }
  return [...logs.values()].sort((a, b) => Number(a.blockNumber - b.blockNumber) || a.logIndex - b.logIndex)
}
