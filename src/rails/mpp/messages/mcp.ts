import { z } from 'zod'
import type { HttpHeaders } from '@/http/response'
import { bytes32Schema, encodeHeader, isJsonObject, type JsonObject } from '../../paid-request/messages/json'
import { MPP_CHALLENGE_HEADER, MPP_RECEIPT_HEADER } from './offer'

// MPP inside MCP's messages. Each part is read into the header that carries it in HTTP.

export const MPP_PAYMENT_KEY = 'org.paymentauth/credential'
const DEMAND_KEY = 'org.paymentauth/payment-required'
const RECEIPT_KEY = 'org.paymentauth/receipt'
const REFUSED_CODE = -32043
/** The official MCP SDK turns a refusal that a tool throws into a tool's error with this text. */
const REFUSED_TEXT = /^MCP error -32043: (.*)/s

// The error's code proves nothing: MCP itself uses -32042 to ask the user to open a page.
const demandSchema = z.object({
  challenges: z.array(z.unknown()).min(1),
  httpStatus: z.int().min(400).max(599).optional().catch(undefined),
  problem: z.unknown().optional(),
})
const receiptSchema = z.object({ reference: bytes32Schema })

function metaOf({ result }: JsonObject): JsonObject {
  return isJsonObject(result) && isJsonObject(result._meta) ? result._meta : {}
}

export async function readMcpDemand(
  message: JsonObject,
  isPaid: boolean,
): Promise<{ headers: HttpHeaders; status?: number; problem?: unknown } | undefined> {
  const error = isJsonObject(message.error) ? message.error : {}
  const inError = typeof error.code === 'number' && (isPaid || [-32042, REFUSED_CODE].includes(error.code))
  const demand = demandSchema.safeParse(inError ? error.data : metaOf(message)[DEMAND_KEY]).data
  if (demand) {
    // Only a process that meets MPP loads mppx.
    const { writeChallenges } = await import('./credential')
    const headers = { [MPP_CHALLENGE_HEADER]: writeChallenges(demand.challenges) }
    return { headers, status: demand.httpStatus, problem: demand.problem }
  }
  const reason = error.code === REFUSED_CODE ? String(error.message) : readRefusedText(message)
  return isPaid && reason !== undefined ? { headers: {}, problem: { reason } } : undefined
}

function readRefusedText({ result }: JsonObject): string | undefined {
  const { isError, content } = isJsonObject(result) ? result : {}
  const [first] = isError === true && Array.isArray(content) ? (content as unknown[]) : []
  return isJsonObject(first) && typeof first.text === 'string' ? REFUSED_TEXT.exec(first.text)?.[1] : undefined
}

export function readMcpReceipt(message: JsonObject): HttpHeaders | undefined {
  const receipt = receiptSchema.safeParse(metaOf(message)[RECEIPT_KEY]).data
  return receipt && { [MPP_RECEIPT_HEADER]: encodeHeader(receipt) }
}
