import type { MoneyKind } from '@/core/money'
import type { DenialCode, HoldCode } from '@/core/reasons'
import type { MandateTerms } from './mandate-cover'
import type { Policy } from './policy'
import type { Limit, Rule } from './rules/rule'
import type { Spend } from './spend'

/** Says that the catalog, and no person, put a host in an agent's `allowHosts`, and for which money. */
export type Admission = { host: string; money: MoneyKind }

export interface Denial {
  code: DenialCode
  limitMicros?: bigint
  usedMicros?: bigint
}

export interface Tally {
  micros: bigint
  count: number
}

/** A rule that matched, or a limit that the payment would pass, with what that limit holds so far. */
export interface RuleHit {
  rule: Rule
  used?: Tally
}

export type Decision = { hits: RuleHit[] } & (
  | { outcome: 'deny'; denials: Denial[] }
  /** With a `mandateId` it goes ahead, although policy holds it. */
  | { outcome: 'hold'; holds: HoldCode[]; mandateId?: string }
  /** `lifted` are the holds that an approval let it through. */
  | { outcome: 'allow'; lifted: HoldCode[] }
)

/** The denials of a spend by its own rail's part of the policy. */
export type CheckRail = (spend: Spend, policy: Policy) => Denial[]

/** What people have set. */
export interface DecisionSettings {
  policy: Policy
  checkRail: CheckRail
  admissions?: readonly Admission[]
  /** The agent or anything above it. */
  frozen: boolean
  /** A gateway holds its wallet's key, so `gatewayOnly` holds whatever the policy says. */
  signsAtGateway?: boolean
  blockedPayees: ReadonlySet<string>
  /** The agent's, its team's and the organization's. */
  rules: readonly Rule[]
  /** The daily cap of the person whom the agent is linked to. */
  memberCapMicros?: bigint
}

/** What was spent so far, in the kind of money being judged. */
export interface Usage {
  todayMicros: bigint
  /** In the policy's velocity window. */
  recentMicros: bigint
  recentPayments: number
  memberTodayMicros: bigint
  /** In the limit's present window. */
  under(limit: Limit, bucket: string): Readonly<Tally>
}

/** The terms that a person saw and approved. */
export interface Grant {
  holds: readonly string[]
  /** The rules that held it. */
  ruleIds: readonly string[]
  money: MoneyKind
  host: string | null
  network: string | null
  payTo: string | null
  splits?: Spend['splits']
  amountMicros: bigint
  expiresAt: Date
}

export type WebhookAnswer = 'allow' | 'deny' | 'hold' | 'unavailable'

/** What has happened so far. */
export interface DecisionState {
  usage: Usage
  /** Those of the spend's payees that the organization knows on its host and network. */
  knownPayees: readonly string[]
  /** The last payments that settled on its host, in its kind of money, all bought nothing. */
  sellerNotDelivering?: boolean
  /** The wallet's, if it is known. */
  balanceMicros?: bigint
  /** A seller has refused a payment that this balance did not cover. */
  wasRefusedForFunds?: boolean
  /** Where the organization's plan limits its real money: that limit, and this month's spend. */
  plan?: { limitMicros: bigint; usedMicros: bigint }
  grant?: Grant
  mandates?: readonly MandateTerms[]
  /** From the organization's own service, where that was asked and is enforced. */
  webhookAnswer?: WebhookAnswer
}
