import { z } from 'zod'
import type { HttpHeaders } from '@/http/response'
import { bytes32Schema, decodeHeader, isJsonObject, parseJson } from '../../paid-request/messages/json'
import { SETTLEMENT_HEADERS } from './challenge'

// Reads what an x402 seller says about a payment that it was sent. This is only a hint: the chain decides.

const settlementSchema = z.object({
  success: z.boolean().optional().catch(undefined),
  transaction: bytes32Schema.optional().catch(undefined),
  errorReason: z.string().optional().catch(undefined),
  errorMessage: z.string().optional().catch(undefined),
})

export type Settlement = z.output<typeof settlementSchema>

/** Reads the settlement header of either version of x402. */
export function readSettlement(headers: HttpHeaders): Settlement {
  const header = headers[SETTLEMENT_HEADERS[2]] ?? headers[SETTLEMENT_HEADERS[1]] ?? ''
  return settlementSchema.safeParse(decodeHeader(header)).data ?? {}
}

/** An error that is about the payment, and not about the request that it came with. */
export interface PaymentError {
  /** `undecided` means that the money may be on its way. */
  outcome: 'rejected' | 'undecided'
  reason?: string
}

/** The fields in which sellers give a reason, the most specific first. */
const REASON_FIELDS = [
  ...['invalidReason', 'invalid_reason', 'errorReason', 'error_reason', 'reason', 'error', 'errors'],
  ...['invalidMessage', 'errorMessage', 'error_description', 'detail', 'details', 'message', 'msg', 'code'],
]
const MAX_REASON_DEPTH = 3
const ONLY_ASKS_FOR_PAYMENT =
  /^(?:402|(?:x-payment |payment-signature )?(?:header |payment[ _-]?)(?:is )?required)\.?$/i
const PENDING =
  /(?:settlement|transaction|payment)[ _-](?:is[ _-])?(?:still[ _-])?(?:pending|in[ _-]progress)|settlement[ _-]timed?[ _-]?out|pending[ _-]settlement/i
const PAYMENT_CODE =
  /\b(?:invalid_exact_\w+|invalid_(?:payment\w*|x402_version|transaction_state)|unexpected_(?:verify|settle)_error|extension_echo_mismatch)\b/

/** Undefined if a seller's error is not about the payment. `challenge` is the response's decoded challenge header. */
export function readPaymentError(
  status: number,
  settlement: Settlement,
  challenge: unknown,
  body: string,
): PaymentError | undefined {
  const json = parseJson(body)
  const plainText = json === undefined && !body.trimStart().startsWith('<') ? body : ''
  const reasons = [settlement, challenge, json, plainText].flatMap((source) => reasonsIn(source))
  const state = isJsonObject(json) ? reasonsIn(json.status) : []
  const pending = [...reasons, ...state].find(
    (reason) => PENDING.test(reason) || (status === 402 && reason === 'pending'),
  )
  if (pending || (status === 402 && settlement.success)) return { outcome: 'undecided', reason: pending }

  const isX402Error = isJsonObject(json) && ['x402Version', 'invalidReason', 'isValid'].some((key) => key in json)
  const blamesPayment =
    settlement.success === false ||
    challenge !== undefined ||
    isX402Error ||
    reasons.some((one) => PAYMENT_CODE.test(one))
  // After a 5xx, or a settlement that succeeded, the agent gets the seller's answer unchanged.
  if (status !== 402 && (status >= 500 || settlement.success || !blamesPayment)) return undefined
  return { outcome: 'rejected', reason: reasons.find((one) => !ONLY_ASKS_FOR_PAYMENT.test(one)) ?? reasons[0] }
}

function reasonsIn(value: unknown, depth = 0): string[] {
  if (typeof value === 'string') return value.trim() ? [value.trim()] : []
  if (depth === MAX_REASON_DEPTH) return []
  if (Array.isArray(value)) return reasonsIn(value[0], depth + 1)
  return isJsonObject(value) ? REASON_FIELDS.flatMap((field) => reasonsIn(value[field], depth + 1)) : []
}
