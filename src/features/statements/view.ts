import type { MoneyKind } from '@/core/money'
import type { Month } from '@/core/month'
import type { WalletBehind, WalletReconciliation } from './wallets/view'

/** A payment on a chain or a Stripe refund; a card's capture; a merchant's refund; a transfer that we never authorized. */
export type LineKind = 'payment' | 'capture' | 'merchant_refund' | 'transfer'

/** Why a closed month is corrected: a line came late, left the books, changed its amounts, or was marked as expected. */
export type AdjustmentCause = 'late' | 'reversed' | 'changed' | 'marked_expected'

export interface Sum {
  /** Negative where more came back than was spent. */
  usd: string
  lines: number
}

export interface Share extends Sum {
  /** Null for the lines that have none, such as those of an agent in no team. */
  id: string | null
  name: string | null
}

/** The largest shares first. With `others` they add up to the whole. */
export interface Breakdown {
  rows: Share[]
  others: (Sum & { count: number }) | null
}

/** The lines that carry one context key, by its value. A line counts under each of its keys. */
export interface ContextBreakdown extends Breakdown, Sum {
  key: string
}

export interface Totals {
  /** The sum of the next four, and of the CSV's amounts. */
  spentUsd: string
  /** Settled payments, Stripe refunds and card captures. */
  paymentsUsd: string
  merchantRefundsUsd: string
  transfersUsd: string
  adjustmentsUsd: string
  /** The part of `spentUsd` that moved without our approval, by transfer or by card. */
  outOfPolicyUsd: string
  /** Transfers that are marked as expected. No part of `spentUsd`. */
  expectedUsd: string
  /** The part of `spentUsd` that is Tempo's network fees. A month that an earlier version closed has them only in its CSV. */
  feesUsd?: string
  lines: number
}

export interface Adjustment {
  /** Unique in a statement. */
  id: string
  cause: AdjustmentCause
  kind: LineKind
  /** The closed month that it corrects. */
  month: Month
  at: string
  usd: string
  paymentId: string | null
  agentName: string | null
  seller: string | null
}

/** All that is worked out from a statement's lines. */
export interface Figures {
  totals: Totals
  byTeam: Breakdown
  byAgent: Breakdown
  byPerson: Breakdown
  bySeller: Breakdown
  /** Ids are the payment methods, and `transfer`. */
  byMethod: Breakdown
  byContext: { keys: ContextBreakdown[]; otherKeys: number }
  /** The largest first. The CSV has them all. */
  adjustments: { rows: Adjustment[]; others: Sum | null }
}

export interface Closing {
  closedAt: string
  closedBy: { id: string; name: string }
  /** The last event that the statement takes into account. */
  audit: { sequence: string; head: string }
}

export interface MonthView {
  month: Month
  /** Null while the month is open. */
  closing: Closing | null
  hasEnded: boolean
  /** It has ended, and is the next in order. */
  canClose: boolean
}

export interface StatementView extends MonthView, Figures {
  money: MoneyKind
  /** The earliest month that has a statement. */
  firstMonth: Month
  wallets: WalletReconciliation[]
  /** What the close waits for, in both kinds of money. Empty unless `canClose`. */
  walletsBehind: WalletBehind[]
  /** For a plain link, which the session's cookie signs in. */
  csvUrl: string
}
