import type { Address, Hex } from '@/chains/networks'

/** One call of a transaction. The amount is in the token's base units. */
export interface TempoTransfer {
  to: Address
  amount: string
  memo?: Hex
}

/**
 * Everything that makes up a Tempo transaction, with addresses in lower case. Equal terms give an equal transaction.
 */
export interface TempoTerms {
  chainId: number
  from: Address
  token: Address
  /** First the transfer to the recipient, whose memo binds it to the challenge, then one for each split. */
  transfers: [Required<TempoTransfer>, ...TempoTransfer[]]
  /** The seller pays the fee. Otherwise the wallet does, in `token`. */
  sponsored: boolean
  gas: string
  maxFeePerGas: string
  maxPriorityFeePerGas: string
  /** In Unix seconds. */
  validBefore: number
}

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
