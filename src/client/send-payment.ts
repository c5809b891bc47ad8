import type { HttpResponse } from '@/http/response'
import { readProblem, readReceipt } from '@/rails/mpp/messages/read-answer'
import { parseJson } from '@/rails/paid-request/messages/json'
import { decodeChallengeHeader, readText } from '@/rails/x402/messages/decode-challenge'
import { type PaymentError, readPaymentError, readSettlement } from '@/rails/x402/messages/read-settlement'
import { Answer, redact } from './answer'
import { KeptBody } from './body'
import type { Client } from './client'
import type { Order } from './order'
import { describe, type Quote, sendToSeller } from './probe'
import type { Signed } from './signed'
import type { Deadline } from './waiting'

/** A payment that is ready to go, and the request that it pays for. */
export interface PaidRequest {
  order: Order
  quote: Quote
  signed: Signed
}

export type Sent =
  /** A success comes with its headers, and an error only once it has been read. */
  | { outcome: 'answered'; answer: Answer; transaction?: string }
  | (PaymentError & { httpStatus: number; transaction?: string })
  | { outcome: 'no_answer'; reason: string }

const MAX_REASON_CHARACTERS = 300

/** Repeats the request once, with the payment, and says how the seller took it. It never throws. */
export async function sendPayment(client: Client, paid: PaidRequest, deadline: Deadline): Promise<Sent> {
  const { order, quote, signed } = paid
  const { header, secrets, offer } = signed
  // MPP's header may also hold the agent's own login, and its sellers look for their scheme in a list.
  const value = [quote.request.headers[header.name] ?? [], header.value].flat().join(', ')
  const request = { ...quote.request, headers: { ...quote.request.headers, [header.name]: value } }
  let response: HttpResponse
  try {
    response = await sendToSeller(client, order, request, deadline.signal)
  } catch (error) {
    const reason = deadline.signal.aborted ? 'no answer came in time' : `no answer came (${describe(error)})`
    return { outcome: 'no_answer', reason }
  }

  const { status: httpStatus, headers } = response
  const { transaction } = (offer.protocol === 'mpp' ? readReceipt : readSettlement)(headers)
  const toError = (error: PaymentError): Sent => ({
    ...error,
    reason: show(error.reason, paid),
    httpStatus,
    transaction,
  })
  if (httpStatus === 402) {
    const body = await readText(response.chunks()).catch(() => '')
    return toError(findPaymentError(paid, response, body) ?? { outcome: 'rejected' })
  }
  const copy = new KeptBody(client.files, 'paid')
  const answer = new Answer({ url: request.url, response, deadline, secrets }, copy)
  if (httpStatus < 400) return { outcome: 'answered', answer, transaction }
  await answer.ended
  const error = findPaymentError(paid, response, copy.text())
  if (error) await copy.tidy(false)
  return error ? toError(error) : { outcome: 'answered', answer, transaction }
}

function findPaymentError({ signed }: PaidRequest, response: HttpResponse, body: string): PaymentError | undefined {
  const { status, headers } = response
  if (signed.offer.protocol === 'x402')
    return readPaymentError(status, readSettlement(headers), readChallengeHeader(response), body)
  const problem = readProblem(parseJson(body))
  if (status === 402)
    return problem ? { outcome: 'rejected', reason: problem.detail } : readPaymentError(402, {}, undefined, body)
  // Such as a 403 for a transaction that it has seen before, or a 500 for one that it may have broadcast.
  return problem && !readReceipt(headers).transaction ? { outcome: 'undecided', reason: problem.detail } : undefined
}

function readChallengeHeader({ headers }: HttpResponse): unknown {
  try {
    return decodeChallengeHeader(headers)
  } catch {
    // It is too large, which takes nothing from what the rest of the answer says.
    return undefined
  }
}

/** The first challenge's prose may be what a person was asked about. Approving the payment did not pass it on. */
function show(reason: string | undefined, { quote, signed }: PaidRequest): string | undefined {
  if (!reason || quote.texts.some((text) => /[^\w.-]/.test(text) && reason.includes(text.trim()))) return undefined
  return redact(reason, signed.secrets).slice(0, MAX_REASON_CHARACTERS).toWellFormed()
}
