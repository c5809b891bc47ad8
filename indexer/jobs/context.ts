import type { LRUCache } from 'lru-cache'
import type { Hex, Network } from '@/chains/networks'
import type { Services } from '@/ledger/services'
import type { Sources } from '../locate/sources'
import type { Bodies } from '../scan/bodies'

/** What the jobs of one pass over a network share. */
export interface Pass {
  services: Services
  network: Network
  sources: Sources
  bodies: Bodies
  /** The times of the blocks at which recent scans ended, by hash. */
  blockTimes: LRUCache<Hex, Date>
  signal: AbortSignal
  /** The longest that it can be until the next pass. */
  pollMs: number
  /** When the first of each wallet's open payments runs out, by the wallet's id. */
  deadlines: Map<string, Date>
  /** For each wallet with a spent nonce whose log is missing: when the earliest such payment was allowed. */
  lostSince: Map<string, Date>
}

/** `more` asks for the next pass at once, and `soon` for one without the long wait of an idle network. */
export type Progress = 'done' | 'soon' | 'more' | 'failed'
