import { toHex } from 'viem'
import { z } from 'zod'
import type { Hex } from '@/chains/networks'
import { quantitySchema, timestampSchema, wordSchema } from './blocks'
import type { Endpoint } from './endpoint'
import { rpcError } from './errors'
import { type Log, logSchema, TRANSFER } from './logs'

/** The limit is high because anyone can fill a block, and a block cannot be requested in parts. */
const MAX_BODY_BYTES = 128 * 1024 * 1024

// A transaction's sender chooses these fields, so the schemas accept any value: none may stop the indexer.
const textSchema = z.string().toLowerCase()
const numberSchema = z.union([z.number(), z.string().regex(/^0x[0-9a-f]+$/i)]).transform(Number)

const callSchema = z
  .object({ to: textSchema.nullish(), input: textSchema.nullish(), data: textSchema.nullish() })
  .transform(({ to, input, data }) => ({ to, data: (input ?? data ?? '0x') as Hex }))

/** Only Tempo's own type of transaction has calls. */
const transactionSchema = z.object({
  hash: wordSchema,
  from: textSchema,
  calls: z.array(callSchema).nullish(),
  validBefore: numberSchema.nullish(),
  feeToken: textSchema.nullish(),
  feePayerSignature: z.unknown().optional(),
})

const receiptSchema = z.object({
  transactionHash: wordSchema,
  from: textSchema,
  status: quantitySchema,
  effectiveGasPrice: numberSchema,
  logs: z.array(z.looseObject({ address: textSchema, topics: z.array(wordSchema) })),
})

export type Transaction = z.output<typeof transactionSchema>

export interface Receipt {
  from: string
  hasReverted: boolean
  isFree: boolean
  /** The transfer logs of the requested tokens, in log order. */
  transfers: Log[]
}

export async function readTransaction(endpoint: Endpoint, hash: Hex): Promise<Transaction> {
  const schema = transactionSchema.refine((transaction) => transaction.hash === hash)
  return endpoint.request('eth_getTransactionByHash', [hash], schema)
}

export async function readReceipt(endpoint: Endpoint, hash: Hex, tokens: string[]): Promise<Receipt> {
  const receipt = await endpoint.request('eth_getTransactionReceipt', [hash], receiptSchema)
  const logs = receipt.logs.filter(({ address, topics }) => tokens.includes(address) && topics[0] === TRANSFER)
  const transfers = z.array(logSchema).safeParse(logs).data
  if (!transfers || receipt.transactionHash !== hash)
    throw rpcError(endpoint.label, 'malformed', { note: 'eth_getTransactionReceipt' })
  return { from: receipt.from, hasReverted: receipt.status === 0n, isFree: receipt.effectiveGasPrice === 0, transfers }
}

const bodySchema = z
  .object({
    number: quantitySchema,
    hash: wordSchema,
    parentHash: wordSchema,
    timestamp: timestampSchema,
    transactions: z.array(transactionSchema),
  })
  .transform(({ timestamp, ...body }) => ({ ...body, time: timestamp }))

export type Body = z.output<typeof bodySchema>

export async function readBody(endpoint: Endpoint, number: bigint): Promise<Body> {
  const params = [toHex(number), true]
  const block = await endpoint.request('eth_getBlockByNumber', params, bodySchema.nullable(), MAX_BODY_BYTES)
  if (block?.number !== number) throw rpcError(endpoint.label, block ? 'malformed' : 'lagging')
  return block
}
