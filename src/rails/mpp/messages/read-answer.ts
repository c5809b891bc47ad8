import { z } from 'zod'
import type { HttpHeaders } from '@/http/response'
import { bytes32Schema, decodeHeader } from '../../paid-request/messages/json'
import type { Settlement } from '../../x402/messages/read-settlement'
import { MPP_RECEIPT_HEADER } from './offer'

const receiptSchema = z.object({ reference: bytes32Schema })

const problemSchema = z.object({
  type: z.string().startsWith('https://paymentauth.org/problems/'),
  detail: z.string().optional().catch(undefined),
})

/** The transaction that the seller says it sent. It is a hint: only the chain knows. */
export function readReceipt(headers: HttpHeaders): Settlement {
  return { transaction: receiptSchema.safeParse(decodeHeader(headers[MPP_RECEIPT_HEADER] ?? '')).data?.reference }
}

/** An error of the seller's payment layer, as against one of the service behind it. */
export function readProblem(body: unknown): z.output<typeof problemSchema> | undefined {
  return problemSchema.safeParse(body).data
}
