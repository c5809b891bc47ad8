import { z } from 'zod'
import type { Address } from '@/chains/networks'
import { hexSchema } from '@/core/schemas'

/** One call of a transaction. The amount is in the token's base units. */
const tempoTransferSchema = z.object({ to: hexSchema, amount: z.string(), memo: hexSchema.optional() })
export type TempoTransfer = z.infer<typeof tempoTransferSchema>

/**
 * Everything that makes up a Tempo transaction, with addresses in lower case. Equal terms give an equal transaction.
 */
export const tempoTermsSchema = z.object({
  chainId: z.number(),
  from: hexSchema,
  token: hexSchema,
  /** First the transfer to the recipient, whose memo binds it to the challenge, then one for each split. */
  transfers: z.tuple([tempoTransferSchema.required()], tempoTransferSchema),
  /** The seller pays the fee. Otherwise the wallet does, in `token`. */
  sponsored: z.boolean(),
  gas: z.string(),
  maxFeePerGas: z.string(),
  maxPriorityFeePerGas: z.string(),
  /** In Unix seconds. */
  validBefore: z.number(),
})
export type TempoTerms = z.infer<typeof tempoTermsSchema>

/** What the server stores of an MPP payment, so that a retry signs the same credential. */
export interface StoredMpp {
  /** The challenge that the transaction's memo is bound to, in the form of a `WWW-Authenticate` header. */
  challenge: string
  transaction: TempoTerms
}

/** Where a transaction's fee goes. */
export const FEE_MANAGER: Address = '0xfeec000000000000000000000000000000000000'

/** Gas is priced in units of 10^-18 USD. */
const GAS_PRICE_UNITS_PER_MICRO = 10n ** 12n

/** The most that the wallet can be charged in fees. */
export function maxFeeOf(terms: Pick<TempoTerms, 'sponsored' | 'gas' | 'maxFeePerGas'>): bigint {
  if (terms.sponsored) return 0n
  return (BigInt(terms.gas) * BigInt(terms.maxFeePerGas) + GAS_PRICE_UNITS_PER_MICRO - 1n) / GAS_PRICE_UNITS_PER_MICRO
}
