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
 * One thing that a wallet did. With a reference and a transfer it used an authorization, with a reference alone it
 * cancelled one, and with a transfer alone it sent money in another way. On Tempo each transfer is an event, a fee
 * too, and the reference is its transaction's first memo.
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
  /** Where the network has several, the micro-USD of each by its address. */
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

/** A wallet's balance at the end of a block. It has no amount where the node no longer had that state. */
export interface Reading {
  block: Block
  micros?: bigint
}

/** About how many payments and transfers one transaction takes, so that decisions never wait long for the lock. */
export const EFFECTS_PER_TRANSACTION = 250
