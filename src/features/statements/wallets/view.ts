import type { NetworkId } from '@/chains/networks'

// A closed month stores these shapes as JSON, and they are sent as stored. So a new field must be optional.

export interface ChainBalance {
  usd: string
  block: string
  /** The block's time. */
  at: string
  /** `worked_back`: no node had this block's state, so it is a later block's balance less the logs in between. */
  source: 'read' | 'worked_back'
}

export const MISMATCH_CAUSES = [
  /** The chain's balance changed by this much, and no log that the RPC gave explains it. */
  'missing_logs',
  /** It left the wallet just before its registration, or after its retirement, so it is in no book. */
  'outside_watch',
  /** A settled payment whose payee is the wallet itself. It is spend, and moved no money. */
  'paid_to_self',
  /** The chain's logs show more leaving the wallet than the books hold. */
  'not_in_books',
  /** The books hold more than the chain's logs show leaving the wallet. */
  'not_on_chain',
] as const

export interface Mismatch {
  cause: (typeof MISMATCH_CAUSES)[number]
  /** Its part of the difference, with the same sign. */
  usd: string
  /** The first and the last block that it can lie in, and the time of the last. */
  fromBlock: string
  toBlock: string
  at: string
}

export interface Total {
  usd: string
  count: number
}

/** One wallet over one unbroken watch. A wallet that was retired and registered again can have several in a month. */
export interface WalletReconciliation {
  network: NetworkId
  address: string
  /** Those that have the wallet now, or paid from it in the period. */
  agents: { id: string; name: string }[]
  /** `unknown`: a balance is missing. Mismatches that cancel out still make it `differs`. */
  status: 'reconciled' | 'differs' | 'unknown'
  begins: 'month_start' | 'registration'
  /** `latest_block`: the month is running, or the indexer has not come to its end. */
  ends: 'month_end' | 'retirement' | 'latest_block'
  opening: ChainBalance | null
  moneyIn: Total
  settled: Total
  /** Without the expected ones. */
  outOfPolicy: Total
  expected: Total
  /** Opening, plus money in, less the other three. */
  closingByBooksUsd: string | null
  closing: ChainBalance | null
  /** The chain's closing balance less that of the books. */
  differenceUsd: string | null
  mismatches: Mismatch[]
}

/** A wallet whose blocks of the month the indexer has not all read. */
export interface WalletBehind {
  network: NetworkId
  address: string
  /** `missing_logs`: it has passed the month's end, and is still looking for logs that can belong to the month. */
  reason: 'not_started' | 'behind' | 'missing_logs'
  /** The time of the last block that it read. */
  readUntil: string | null
}
