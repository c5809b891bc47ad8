import { z } from 'zod'
import { type HttpHeaders, SETTLEMENT_HEADERS } from './headers'
import { decodeHeader } from './json'

const settlementSchema = z.object({
  transaction: z
    .string()
    .regex(/^0x[0-9a-f]{64}$/i)
    .optional()
    .catch(undefined),
  errorReason: z.string().optional().catch(undefined),
})

export type Settlement = z.output<typeof settlementSchema>

/** What the seller says became of a payment, in either version's header. It is a hint: only the chain knows. */
export function readSettlement(headers: HttpHeaders): Settlement {
  const header = headers[SETTLEMENT_HEADERS[2]] ?? headers[SETTLEMENT_HEADERS[1]] ?? ''
  return settlementSchema.safeParse(decodeHeader(header)).data ?? {}
}
