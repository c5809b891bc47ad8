import { isFault } from '@/core/errors'
import { isFailure } from '../failure'
import type { ErrorCode } from './types'

/** Why a call gave no response. Each field is set only when it applies. */
export class BudgetbrakeError extends Error {
  override readonly name = 'BudgetbrakeError'
  readonly code: ErrorCode
  /** Every check that denied or held the payment. */
  declare readonly reasons?: string[]
  /** The first reason for a hold, or the seller's for `payment_rejected`. */
  declare readonly reason?: string
  declare readonly rules?: string[]
  declare readonly ruleScopes?: string[]
  declare readonly host?: string
  declare readonly amountUsd?: string
  declare readonly thresholdUsd?: string
  declare readonly approvalId?: string
  declare readonly approvalUrl?: string
  declare readonly expiresAt?: string
  /** Repeating the call with this key cannot pay twice. */
  declare readonly idempotencyKey?: string
  declare readonly intentId?: string
  /** For `payment_rejected`: this was a retry, so the seller may have refused it for being already spent. */
  declare readonly replayed?: boolean
  declare readonly retryAfterSeconds?: number
  /** The transaction that the seller names, if it says that the payment is pending. */
  declare readonly transaction?: string
  /** For a hold: an earlier approval could not be used, because the seller had changed its address. */
  declare readonly payeeChanged?: true

  constructor(code: ErrorCode, message: string, fields?: object) {
    super(message)
    Object.assign(this, fields)
    this.code = code
  }
}

/** @internal An error that is not ours, such as an account's own, passes as it is. */
export function toPublicError(error: unknown): unknown {
  if (!isFault(error)) return error
  return new BudgetbrakeError(error.code, error.message, isFailure(error) ? error.details : undefined)
}
