import { z } from 'zod'
import { decodeHeader, isJsonObject, parseJson } from '../../paid-request/messages/json'
import { bytes32Schema } from './fields'
import { type HttpHeaders, SETTLEMENT_HEADERS } from './headers'

// What an x402 seller says became of a payment. All of it is a hint: only the chain knows.

const settlementSchema = z.object({
  success: z.boolean().optional().catch(undefined),
  transaction: bytes32Schema.optional().catch(undefined),
  errorReason: z.string().optional().catch(undefined),
  errorMessage: z.string().optional().catch(undefined),
})

export type Settlement = z.output<typeof settlementSchema>

/** From either version's header. */
export function readSettlement(headers: HttpHeaders): Settlement {
  const header = headers[SETTLEMENT_HEADERS[2]] ?? headers[SETTLEMENT_HEADERS[1]] ?? ''
  return settlementSchema.safeParse(decodeHeader(header)).data ?? {}
}

/** An error that is about the payment, and not about the request that it came with. */
export interface PaymentError {
  /** `undecided` where the money may be on its way. */
  outcome: 'rejected' | 'undecided'
  reason?: string
}

/** The most specific first. */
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

/** Reads a seller's error after a payment. `challenge` is what its challenge header holds, if it has one. */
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

  const isProtocols = isJsonObject(json) && ['x402Version', 'invalidReason', 'isValid'].some((key) => key in json)
  const blamesPayment =
    settlement.success === false ||
    challenge !== undefined ||
    isProtocols ||
    reasons.some((one) => PAYMENT_CODE.test(one))
  // After a server's error, or a settlement that succeeded, the caller gets the seller's answer as it is.
  if (status !== 402 && (status >= 500 || settlement.success || !blamesPayment)) return undefined
  return { outcome: 'rejected', reason: reasons.find((one) => !ONLY_ASKS_FOR_PAYMENT.test(one)) ?? reasons[0] }
}

function reasonsIn(value: unknown, depth = 0): string[] {
  if (typeof value === 'string') return value.trim() ? [value.trim()] : []
  if (depth === MAX_REASON_DEPTH) return []
  if (Array.isArray(value)) return reasonsIn(value[0], depth + 1)
  return isJsonObject(value) ? REASON_FIELDS.flatMap((field) => reasonsIn(value[field], depth + 1)) : []
}
