import type { MoneyKind } from '@/core/networks'
import type { DenialCode, HoldCode } from '@/core/reasons'
import type { Policy } from './policy'

export interface Denial {
  code: DenialCode
  limitMicros?: bigint
  usedMicros?: bigint
}

export type Decision =
  | { outcome: 'deny'; denials: Denial[] }
  | { outcome: 'hold'; holds: HoldCode[] }
  /** `lifted` are the holds that an approval let it through. */
  | { outcome: 'allow'; lifted: HoldCode[] }

/** What people have set. */
export interface DecisionSettings {
  policy: Policy
  /** The agent or anything above it. */
  frozen: boolean
  blockedPayees: ReadonlySet<string>
}

/** The agent's spend so far, in the kind of money being judged. */
export interface Usage {
  todayMicros: bigint
  /** In the policy's velocity window. */
  recentMicros: bigint
  recentPayments: number
}

/** The terms that a person saw and approved. */
export interface Grant {
  holds: readonly string[]
  money: MoneyKind
  host: string
  network: string
  payTo: string
  amountMicros: bigint
  expiresAt: Date
}

/** What has happened so far. */
export interface DecisionState {
  usage: Usage
  /** Those of the spend's payees that the organization knows on its host and network. */
  knownPayees: readonly string[]
  /** The wallet's, if it is known. */
  balanceMicros?: bigint
  grant?: Grant
}
