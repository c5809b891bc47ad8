import type { MoneyKind } from '@/core/networks'
import type { DenialCode } from '@/core/reasons'
import type { Method } from './policy'

/** A payment as policy sees it, on whichever rail. A fact that its rail lacks is left out. */
export interface Spend {
  agentId: string
  method: Method
  money: MoneyKind
  /** What it takes from the budgets. Zero where it has no price. */
  reserveMicros: bigint
  /** What the per-payment bounds judge, which is more where it adds to an earlier payment. */
  judgeMicros: bigint
  isNewPayment: boolean
  /** The caller's own ceiling for this call. */
  ceilingMicros?: bigint
  /** What its rail found that makes it unpayable under any policy. */
  defects: DenialCode[]
  host?: string
  path?: string
  httpMethod?: string
  network?: string
  asset?: string
  payees: string[]
  /** What the seller says is being sold. */
  resources?: { host: string; path: string }[]
  /** Whether the seller's text reads like orders to the agent. */
  instructionLike?: boolean
}

/** A spend as JSON, with its amounts as strings of micro-USD. */
export type StoredSpend = Omit<Spend, 'reserveMicros' | 'judgeMicros' | 'ceilingMicros'> & {
  reserveMicros: string
  judgeMicros: string
  ceilingMicros?: string
}

export function storeSpend(spend: Spend): StoredSpend {
  return {
    ...spend,
    reserveMicros: spend.reserveMicros.toString(),
    judgeMicros: spend.judgeMicros.toString(),
    ceilingMicros: spend.ceilingMicros?.toString(),
  }
}
