import type { Hex } from '@/core/networks'

export interface BlockId {
  number: bigint
  hash: Hex
}

export interface Block extends BlockId {
  time: Date
}

/**
 * One thing that a wallet did. With a nonce and a transfer it used an authorization, with a nonce alone it
 * cancelled one, and with a transfer alone it sent money in another way.
 */
export interface ChainEvent {
  address: string
  block: Block
  transaction: Hex
  nonce?: Hex
  transfer?: { payTo: string; amountMicros: bigint; logIndex: number }
}

/** About how many payments and transfers one transaction takes, so that decisions never wait long for the lock. */
export const EFFECTS_PER_TRANSACTION = 250
