import type { Method } from '@/core/methods'
import type { MoneyKind } from '@/core/money'
import type { Payment } from '@/generated/prisma/client'
import type { CheckRail } from '@/policy/decision'
import type { Policy } from '@/policy/policy'
import type { Spend } from '@/policy/spend'

/**
 * How far a payment that counts as spend has come:
 * - `preparing`: nobody has been given anything that could move the money.
 * - `unsent`: its client may never have got it.
 * - `sent`: the other side may have it.
 * - `made`: the money has moved, so a retry is only told so.
 */
export type Stage = 'preparing' | 'unsent' | 'sent' | 'made'

/** What the ledger asks of a way to pay, about payments that exist already. Each part is optional. */
export interface Rail {
  /** By default `unsent` while it is only authorized, and `sent` after that. */
  stageOf?: (payment: Payment) => Stage | undefined
  /** Whether a retry may be given the payment's terms again. By default it may. */
  isUsable?: (payment: Payment, now: Date) => boolean
  /** Once evidence has released a payment, a retry under its key gets a new one and not an error. */
  renewsReleased?: boolean
  /** We make the payment ourselves, so our answer can be given again even after it was delivered. */
  isMadeByServer?: boolean
  /** The part of what a spend reserves that is a fee. */
  maxFeeIn?: (spend: Spend) => bigint | undefined
  /** Its fields of `RailSettings`, each as SQL over the agent's row `a`. */
  settingsSql?: Record<string, string>
}

/** What rails read of an agent's settings. Each rail adds its own fields to this type, and to its `settingsSql`. */
export interface RailSettings {
  policy: Policy
}

/** Every rail, with what they do together. */
export interface Rails {
  byMethod: Record<Method, Rail>
  parsePolicy: (stored: unknown) => Policy
  checkRail: CheckRail
  /** The kind of money that an agent pays in by these methods, where a request does not say. */
  mainMoneyOf: (agent: RailSettings, methods?: Method[]) => MoneyKind
}
