import { z } from 'zod'
import type { Hex } from '@/chains/networks'
import { messageOf } from '@/core/errors'
import { formatUsd } from '@/core/money'
import { toUnixSeconds } from '@/core/time'
import type { HttpHeaders, HttpResponse } from '@/http/response'
import { MPP_PAYMENT_KEY, readMcpDemand, readMcpReceipt } from '@/rails/mpp/messages/mcp'
import {
  isPayableMpp,
  MPP_CHALLENGE_HEADER,
  MPP_RECEIPT_HEADER,
  type MppChallenge,
  type PayableMppOffer,
  splitHeader,
} from '@/rails/mpp/messages/offer'
import { maxFeeOf, type TempoTerms } from '@/rails/mpp/messages/terms'
import { feeTermsFor, isBoundTo, leastSecondsLeft, paysOffer } from '@/rails/mpp/messages/to-terms'
import { bytes32Schema, decodeHeader, parseJson, uintSchema } from '@/rails/paid-request/messages/json'
import { BEFORE_ANY_EXPIRY } from '@/rails/paid-request/messages/offers'
import { type PaymentError, readPaymentError } from '@/rails/x402/messages/read-settlement'
import type { AllowedMpp } from '../agent-api'
import { type Failure, failure } from '../failure'
import { checkIsRegistered } from '../signer'
import {
  checkPrice,
  noLongerOffered,
  NOT_OFFERED,
  RESERVED_HEADER,
  type Scheme,
  type Signed,
  type SigningInput,
  signingRefused,
} from './scheme'

/**
 * The validity that the server gives, plus room for its clock to be ahead. Waiting for the clock would use it all up.
 */
const MAX_WINDOW_SECONDS = 60
/** A newer server may know of higher gas prices than this client does. */
const FEE_TOLERANCE = 2n
const SIGNATURE_DIGITS = 130

const hexSchema = (digits: number): z.ZodType<Hex> => {
  const pattern = new RegExp(`^0x[0-9a-f]{${digits}}$`)
  return z.custom<Hex>((text) => typeof text === 'string' && pattern.test(text))
}
const transferSchema = z.object({ to: hexSchema(40), amount: uintSchema, memo: hexSchema(64) })
const termsSchema = z.object({
  chainId: z.int(),
  from: hexSchema(40),
  token: hexSchema(40),
  transfers: z.tuple([transferSchema], transferSchema.partial({ memo: true })),
  sponsored: z.boolean(),
  gas: uintSchema,
  maxFeePerGas: uintSchema,
  maxPriorityFeePerGas: uintSchema,
  // Zero would be a transaction that never lapses.
  validBefore: z.int().positive(),
})

const receiptSchema = z.object({ reference: bytes32Schema })
/** An error of the seller's payment layer (RFC 9457), as opposed to one of the service behind that layer. */
const problemDetailsSchema = z.object({
  type: z.string().startsWith('https://paymentauth.org/problems/'),
  detail: z.string().optional().catch(undefined),
})

/** MPP: the wallet signs a transaction on Tempo, which the seller broadcasts. */
export const mpp: Scheme<AllowedMpp> = {
  protocol: 'mpp',
  challengeField: 'wwwAuthenticate',
  findChallenge: ({ headers }) => splitHeader(headers[MPP_CHALLENGE_HEADER] ?? '').payment.join(', ') || undefined,
  wasRead: ({ offers }) => offers.some(({ protocol }) => protocol === 'mpp'),
  hideChallenge,
  checkHeader(name, value) {
    if (name === 'payment-authorization') return RESERVED_HEADER
    const isCredential = name === 'authorization' && /(?:^|,)\s*payment\s/i.test(value)
    return isCredential ? 'cannot hold a Payment credential' : undefined
  },
  checkSigner: (signer) => (signer.signTransaction ? undefined : cannotSignTempo()),
  sign,
  readReceipt,
  readPaymentError: readError,
  mcp: {
    paymentKey: MPP_PAYMENT_KEY,
    toPayment: async (header) => (await import('@/rails/mpp/messages/credential')).readCredential(header),
    readDemand: readMcpDemand,
    readReceipt: readMcpReceipt,
  },
}

async function sign({ signer, allowed, quote, maxMicros }: SigningInput<AllowedMpp>): Promise<Signed> {
  // Tempo's code and mppx are slow to load, so only a process that pays MPP loads them.
  const { signTempo, writeCredential } = await import('@/rails/mpp/messages/credential')
  const terms = termsSchema.safeParse(allowed.transaction).data
  if (!terms) throw signingRefused('something other than transfers on Tempo')
  if (allowed.replayed && allowed.offerIndex === null) throw noLongerOffered(terms.validBefore)
  const offer = quote.offers.find(({ index }) => index === allowed.offerIndex)
  if (offer?.protocol !== 'mpp' || !isPayableMpp(offer) || !paysOffer(terms, offer)) throw signingRefused(NOT_OFFERED)

  const challenge = await challengeToEcho(allowed, terms, offer)
  if (!isBoundTo(terms.transfers[0].memo, challenge)) throw signingRefused("a memo that is not the challenge's")
  if (maxFeeOf(terms) > FEE_TOLERANCE * maxFeeOf(feeTermsFor(offer)))
    throw signingRefused('a fee above what a payment takes')
  if (terms.validBefore > toUnixSeconds(new Date()) + MAX_WINDOW_SECONDS) {
    throw signingRefused(
      `a transaction that lasts more than ${MAX_WINDOW_SECONDS} s. Check that its clock and this machine's agree`,
    )
  }
  checkPrice(offer, maxMicros)

  if (!signer?.signTransaction) throw cannotSignTempo()
  checkIsRegistered(signer, terms.from)
  const account = { signTransaction: signer.signTransaction.bind(signer) }
  const transaction = await signTempo(account, terms).catch((error: unknown) => {
    throw cannotSignTempo(error)
  })
  // An account that ignores the serializer signs another kind of transaction, which must not be sent.
  if (!transaction.startsWith(terms.sponsored ? '0x78' : '0x76')) throw cannotSignTempo()

  const value = writeCredential(challenge.serialized, terms, transaction)
  return {
    offer,
    header: { name: challenge.credentialHeader, value },
    secrets: {
      payment: value.replace(/^Payment /, ''),
      transaction: transaction.slice(2),
      // A sponsor's copy of the transaction has other bytes around the same signature.
      signature: transaction.slice(-SIGNATURE_DIGITS),
    },
    sendBefore: terms.validBefore - leastSecondsLeft(terms.sponsored),
    maxFeeUsd: formatUsd(maxFeeOf(terms)),
  }
}

/**
 * A retry echoes the earlier challenge that its memo is bound to, if that asked for exactly what the seller asks now.
 */
async function challengeToEcho(
  { challenge, replayed }: AllowedMpp,
  terms: TempoTerms,
  offer: PayableMppOffer,
): Promise<MppChallenge> {
  if (challenge === offer.challenge.serialized) return offer.challenge
  const { readMppOffer } = await import('@/rails/mpp/messages/read-mpp-offer')
  const earlier = readMppOffer(challenge, offer.index, BEFORE_ANY_EXPIRY)
  const isAlike =
    isPayableMpp(earlier) && earlier.challenge.realm === offer.challenge.realm && paysOffer(terms, earlier)
  if (replayed && isAlike) return earlier.challenge
  throw signingRefused("a challenge that is not the seller's")
}

function cannotSignTempo(cause?: unknown): Failure {
  const why = cause === undefined ? '' : ` (${messageOf(cause).split('\n')[0]})`
  const need = "a local viem account whose signTransaction takes a serializer, as privateKeyToAccount's does"
  return failure('wallet_unavailable', `This account cannot sign a Tempo transaction${why}. MPP needs ${need}.`)
}

/** Keeps the header's other authentication schemes, such as `Bearer`. */
function hideChallenge(headers: HttpHeaders): HttpHeaders {
  const { [MPP_CHALLENGE_HEADER]: header = '', ...rest } = headers
  const { payment, others } = splitHeader(header)
  if (payment.length === 0) return headers
  return others.length > 0 ? { ...rest, [MPP_CHALLENGE_HEADER]: others.join(', ') } : rest
}

function readReceipt(headers: HttpHeaders): string | undefined {
  return receiptSchema.safeParse(decodeHeader(headers[MPP_RECEIPT_HEADER] ?? '')).data?.reference
}

function readError({ status, headers }: HttpResponse, body: string): PaymentError | undefined {
  const error = problemDetailsSchema.safeParse(parseJson(body)).data
  if (status === 402)
    return error ? { outcome: 'rejected', reason: error.detail } : readPaymentError(402, {}, undefined, body)
  // The money may still move: a seller answers 403 to a transaction it has seen, and 500 to one it may have broadcast.
  return error && !readReceipt(headers) ? { outcome: 'undecided', reason: error.detail } : undefined
}
