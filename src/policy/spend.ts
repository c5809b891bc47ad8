import type { Method } from '@/core/methods'
import type { MoneyKind } from '@/core/money'
import type { DenialCode } from '@/core/reasons'

/** A part of the price that goes to another than the first payee. */
export interface Split {
  payTo: string
  amountMicros: string
}

/** What only some payments have. A payment stores them, since limits read them for as long as it counts. */
export interface NamedFacts {
  path?: string
  httpMethod?: string
  asset?: string
  splits?: Split[]
  sellerListed?: boolean
  /** For the organization, in this kind of money. */
  firstPaymentToHost?: boolean
  firstPaymentToPayee?: boolean
  /** The category's name. A rule or a mandate may give either this or its code. */
  merchantCategory?: string
  merchantCategoryCode?: string
  merchantCountry?: string
  /** The charge that is refunded. */
  charge?: string
}

export const NAMED_FACTS = [
  'path',
  'httpMethod',
  'asset',
  'splits',
  'sellerListed',
  'firstPaymentToHost',
  'firstPaymentToPayee',
  'merchantCategory',
  'merchantCategoryCode',
  'merchantCountry',
  'charge',
] satisfies (keyof NamedFacts)[]

/** What rules read of a payment, on whichever rail. A fact that it lacks is left out. */
export interface Facts extends NamedFacts {
  /** Missing only where money left a wallet that agents share. */
  agentId?: string
  teamId?: string
  /** The person whom the agent is linked to. */
  memberId?: string
  /** Missing only where money left without an authorization of ours. */
  method?: Method
  money: MoneyKind
  /** What the per-payment bounds judge, which is more where it adds to an earlier payment. Zero without a price. */
  judgeMicros: bigint
  host?: string
  /** The recipient, and then the others that its splits pay. */
  payees: string[]
}

/** A payment that is to be judged. */
export interface Spend extends Facts {
  agentId: string
  method: Method
  /** What it takes from the budgets, with the most that its fee can be. Zero where it has no price. */
  reserveMicros: bigint
  isNewPayment: boolean
  /** A merchant asks whether a card is good, and for no money. */
  isCardCheck?: boolean
  /** The mandate that covered the payment which this adds to. */
  addsToMandateId?: string
  /** The caller's own ceiling for this call. */
  ceilingMicros?: bigint
  /** What its rail found that makes it unpayable under any policy. */
  defects: DenialCode[]
  network?: string
  /** A gateway carries the request, so what the seller asked is not only the agent's word. */
  viaGateway?: boolean
  /** The seller takes the money before it does the work. */
  isUpfront?: boolean
  /** What the seller says is being sold. */
  resources?: { host: string; path: string }[]
  /** Whether the seller's text reads like orders to the agent. */
  instructionLike?: boolean
  /** What the catalog said when it was judged. It is stored, so that it can be judged again as it was. */
  sellerSuspended?: boolean
  /** `pinned` or `rotating` where a listed seller vouches for its payees, `unverified` where a seller pins others. */
  payeeStanding?: 'pinned' | 'rotating' | 'unverified'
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

export function restoreSpend(stored: StoredSpend): Spend {
  return {
    ...stored,
    reserveMicros: BigInt(stored.reserveMicros),
    judgeMicros: BigInt(stored.judgeMicros),
    ceilingMicros: stored.ceilingMicros === undefined ? undefined : BigInt(stored.ceilingMicros),
  }
}
