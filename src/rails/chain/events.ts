import type { Hex } from '@/chains/networks'
import type { TempoTransfer } from '../mpp/messages/terms'

export interface BlockId {
  number: bigint
  hash: Hex
}

export interface Block extends BlockId {
  time: Date
}

/**
 * One action of a wallet. A reference with a transfer is a used authorization, a reference alone is a cancelled one,
 * and a transfer alone is money sent some other way. On Tempo every transfer and fee is an event, and the reference is
 * its transaction's first memo.
 */
export interface ChainEvent {
  address: string
  block: Block
  transaction: Hex
  reference?: Hex
  transfer?: { asset: string; payTo: string; amountMicros: bigint; logIndex: number }
  sent?: SentTransaction
}

/** A Tempo transaction that the wallet itself sent, and that has no call but transfers of one token. */
export interface SentTransaction {
  token: string
  transfers: TempoTransfer[]
  validBefore?: number
  hasReverted: boolean
}

/** What a wallet holds of its network's tokens. */
export interface Balance {
  micros: bigint
  /** Micro-USD by token address, on networks with several tokens. */
  byAsset?: Record<string, string>
}

/** What one block moved between a wallet and other addresses. */
export interface Flow {
  blockNumber: bigint
  inMicros: bigint
  inCount: number
  outMicros: bigint
  /** The block's time, if money left in it. */
  outAt?: Date
}

/** A wallet's balance at the end of a block. `micros` is missing if the node had pruned that state. */
export interface BalanceReading {
  block: Block
  micros?: bigint
}

/** Roughly the most payments and transfers in one database transaction, so that the lock is held only briefly. */
export const EFFECTS_PER_TRANSACTION = 250
