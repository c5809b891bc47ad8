import { formatUsd } from '@/core/money'
import { toUnixSeconds } from '@/core/time'
import type { HttpHeaders, HttpResponse } from '@/http/response'
import type { JsonObject } from '@/rails/paid-request/messages/json'
import type { PayableSellerOffer, RawChallenges, SellerOffers } from '@/rails/paid-request/messages/offers'
import type { PaymentHeader } from '@/rails/x402/messages/payment'
import type { PaymentError } from '@/rails/x402/messages/read-settlement'
import type { AgentApi, Allowed } from '../agent-api'
import { denial, type Failure, failure } from '../failure'
import type { AllowedRequest } from '../send-request'
import type { Signer } from '../signer'

/** All that the client knows of one payment protocol. To add a protocol, write a scheme and list it in `index.ts`. */
export interface Scheme<Terms extends Allowed = Allowed> {
  /** The protocol's name in the server's answers. */
  protocol: Terms['protocol']
  /** The field of an `authorize` call that carries this protocol's challenge. */
  challengeField: keyof RawChallenges
  /** Finds the seller's demand for payment in a 402 response. Undefined if there is none in this protocol. */
  findChallenge(response: HttpResponse): Promise<unknown> | string | undefined
  /** Whether this protocol's challenge is among those that `readOffers` could read. */
  wasRead(offers: SellerOffers): boolean
  /** Removes the challenge from headers that go to the agent, since the policy has not screened its text. */
  hideChallenge(headers: HttpHeaders): HttpHeaders
  /** The error message for a request header that would let an agent pay by itself, and so bypass the policy. */
  checkHeader(name: string, value: string): string | undefined
  /** The error for a signer that cannot sign this protocol's payments. */
  checkSigner?(signer: Signer): Failure | undefined
  /** Checks each of the server's terms against the seller's challenge, and signs only if they all agree. */
  sign(input: SigningInput<Terms>): Promise<Signed>
  /** The transaction that the seller says it sent. This is only a hint: the chain decides. */
  readReceipt(headers: HttpHeaders): string | undefined
  /** Reads an error response to a paid request. Undefined if the error is not about the payment. */
  readPaymentError(response: HttpResponse, body: string): PaymentError | undefined
  mcp: McpBinding
  /** For a protocol in which a wallet can sign in, to get what it has already bought. */
  signIn?: SignIn
}

/** How a protocol's messages travel inside MCP's. Each is turned into the header that carries it in HTTP, or back. */
interface McpBinding {
  /** The key in a call's `_meta` that holds the payment. */
  paymentKey: string
  toPayment(header: string): unknown
  /** Finds a demand for payment in a JSON-RPC answer. After a payment, that is a refusal. */
  readDemand(message: JsonObject, isPaid: boolean): Promise<McpDemand | undefined>
  readReceipt(message: JsonObject): HttpHeaders | undefined
}

export interface McpDemand {
  headers: HttpHeaders
  /** The status and the body that the seller would have sent in HTTP, if it says. */
  status?: number
  problem?: unknown
}

/** A seller's 402 response, and the request that got it, which is the request to repeat with the payment. */
export interface Quote extends SellerOffers {
  status: 'payment_required'
  request: AllowedRequest
  /** The challenges that could be read, as the seller sent them. */
  raw: RawChallenges
  /** The demand came inside an MCP answer, so the payment goes inside the call. */
  isInMessage?: boolean
}

export interface SigningInput<Terms extends Allowed = Allowed> {
  /** Undefined for an agent whose key is at Coinbase. */
  signer?: Signer
  allowed: Terms
  quote: Quote
  /** The agent's own limit on the price. */
  maxMicros?: bigint
}

/** Text that only the seller may see, by the label that replaces it in an answer. List the longest first. */
export type Secrets = Record<string, string>

/** A payment that is ready to be sent. */
export interface Signed {
  offer: PayableSellerOffer
  header: PaymentHeader
  secrets: Secrets
  /** The Unix time after which a seller would refuse the payment as expired. */
  sendBefore: number
  maxFeeUsd?: string
}

export interface SignIn {
  /** Whether a purchase would sign in before it pays, as far as can be told without asking the server. */
  isExpected(quote: Quote, payAgain: boolean): boolean
  /** Asks the server for permission and signs. Undefined if the purchase should go on to pay instead. */
  sign(
    input: { api: AgentApi; signer?: Signer; quote: Quote; payAgain: boolean },
    signal: AbortSignal,
  ): Promise<{ headers: HttpHeaders; secrets: Secrets } | undefined>
}

export const RESERVED_HEADER = 'is set by Budgetbrake, and cannot be given'
export const NOT_OFFERED = "terms that are not one of the seller's payable offers"

export function signingRefused(asked: string): Failure {
  return failure('signing_refused', `Nothing was signed or sent: the server asked for ${asked}.`)
}

export function noLongerOffered(validBefore: number): Failure {
  return failure(
    'payment_outcome_unknown',
    'An earlier payment for this request is still open, on terms that the seller no longer offers.',
    { retryAfterSeconds: Math.max(validBefore - toUnixSeconds(new Date()), 1) },
  )
}

export function checkPrice({ amountMicros }: PayableSellerOffer, maxMicros: bigint | undefined): void {
  if (maxMicros === undefined || amountMicros <= maxMicros) return
  const amountUsd = formatUsd(amountMicros)
  throw denial('max_amount_exceeded', `The price, ${amountUsd} USD, is above maxAmountUsd.`, { amountUsd })
}
