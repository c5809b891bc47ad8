import type { Address, Hex } from '@/chains/networks'

/** One call of a transaction. The amount is in the token's base units. */
export interface TempoTransfer {
  to: Address
  amount: string
  memo?: Hex
}

/** All that makes up a Tempo transaction, as JSON with addresses in lower case. The same terms give the same transaction. */
export interface TempoTerms {
  chainId: number
  from: Address
  token: Address
  /** The recipient's, with the memo that binds it to its challenge, and then each split's. */
  transfers: [Required<TempoTransfer>, ...TempoTransfer[]]
  /** The seller pays the fee. Otherwise the wallet does, in `token`. */
  sponsored: boolean
  gas: string
  maxFeePerGas: string
  maxPriorityFeePerGas: string
  /** In Unix seconds. */
  validBefore: number
}

/** What a payment keeps, so that a repeat is the same credential. */
export interface StoredMpp {
  /** The one challenge that its memo is bound to, as a `WWW-Authenticate` header has it. */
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
