import type { Challenge } from '@/wire/challenge'
import { decodeChallenge } from '@/wire/decode-challenge'
import { isJsonObject } from '@/wire/json'
import { readSettlement } from '@/wire/read-settlement'
import { writePayment } from '@/wire/write-payment'
import type { Client } from './client'
import { readContent, sendToSeller } from './handling'
import type { Purchase } from './pay'
import { describe } from './probe'
import type { Content, Payment } from './results'
import type { HttpResponse } from './http-response'
import type { Signed } from './sign'
import { withinTime } from './waiting'

export type Sent =
  | { outcome: 'answered'; content: Content; transaction?: string }
  | { outcome: 'rejected'; reason?: string; transaction?: string }
  | { outcome: 'no_answer'; reason: string }

const MAX_REASON_CHARACTERS = 300

/** Repeats the request once, with the payment, and reads the answer to its end. It never throws. */
export function sendPayment(
  client: Client,
  { order, quote }: Purchase,
  signed: Signed,
  payment: Payment,
  signal: AbortSignal,
): Promise<Sent> {
  const seconds = order.timeoutSeconds
  const { name, value } = writePayment(quote.challenge, signed.offer, signed.payload)
  const request = { ...quote.request, headers: { ...quote.request.headers, [name]: value } }
  // Some sellers repeat the request in their answer, and until it settles a signature is cash.
  const redact = (text: string): string =>
    text.replaceAll(value, '[payment]').replaceAll(signed.payload.signature.slice(2), '[signature]')

  return withinTime(seconds, signal, async (deadline): Promise<Sent> => {
    try {
      const response = await sendToSeller(client, order, request, deadline)
      const { transaction, errorReason } = readSettlement(response.headers)
      if (response.status === 402) {
        const reason = errorReason ?? (await readError(response))
        response.discard()
        const shown = reason && !repeatsProse(reason, quote.challenge) ? redact(reason) : undefined
        return { outcome: 'rejected', reason: shown?.slice(0, MAX_REASON_CHARACTERS).toWellFormed(), transaction }
      }
      const arrival = { url: request.url, response, deadline, payment: { ...payment, transaction } }
      return { outcome: 'answered', content: await readContent(client, order, arrival, redact), transaction }
    } catch (error) {
      const reason = deadline.aborted ? `no answer came within ${seconds} s` : `no answer came (${describe(error)})`
      return { outcome: 'no_answer', reason }
    }
  })
}

async function readError(response: HttpResponse): Promise<string | undefined> {
  const json = await decodeChallenge(response.headers, () => response.chunks()).catch(() => undefined)
  return isJsonObject(json) && typeof json.error === 'string' ? json.error : undefined
}

/** The first challenge's prose may be what a person was asked about. Approving the payment did not pass it on. */
function repeatsProse(reason: string, { texts }: Challenge): boolean {
  return texts.some((text) => /[^\w.-]/.test(text) && reason.includes(text))
}
