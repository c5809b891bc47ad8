import { z } from 'zod'
import { idempotencyKeySchema, NAMES_ONE_CHARGE, REFUND_FIELDS } from '@/core/agent-request'
import type { DeniedAnswer, HeldAnswer } from '../answers'

// Strict, since a misspelt amount would refund the whole charge.
export const refundSchema = z
  .strictObject({
    ...REFUND_FIELDS,
    idempotencyKey: idempotencyKeySchema.describe(
      'Names the charge and the amount as it was asked for, but not the `reason`',
    ),
    keyGenerated: z.boolean().default(false).describe("The key is the client's, since the agent gave none"),
  })
  .check(NAMES_ONE_CHARGE)

export type RefundRequest = z.output<typeof refundSchema>

/** Stripe has made the refund. */
export interface Refunded {
  decision: 'allow'
  reasons: []
  replayed: boolean
  intentId: string
  /** The purchase's key: an earlier one, where a request without a key found its earlier payment. */
  idempotencyKey: string
  amountUsd: string
  mandateId?: string
  charge: string
  /** Null where only an admin has said that it was made. */
  refundId: string | null
  /** Stripe's: `succeeded`, `pending` or `requires_action`. */
  refundStatus: string | null
}

/** It was allowed, but Stripe refused it or it has failed. Its budget is back. */
export interface NotRefunded extends Omit<DeniedAnswer, 'error' | 'reasons'> {
  error: 'refund_failed'
  reasons: ['refund_failed']
}

export type RefundAnswer = Refunded | HeldAnswer | DeniedAnswer | NotRefunded
