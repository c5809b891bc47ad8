import { hash } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { omit } from 'es-toolkit'
import { getAddress, recoverTypedDataAddress } from 'viem/utils'
import { z } from 'zod'
import { addressSchema } from '@/chains/addresses'
import type { Hex, X402Network } from '@/chains/networks'
import { MAX_VALIDITY_SECONDS, USABLE_MARGIN_SECONDS } from '@/core/limits'
import { SECOND_MS } from '@/core/time'
import type { HttpHeaders } from '@/http/response'
import { bytes32Schema, decodeHeader, uintSchema } from '@/rails/paid-request/messages/json'
import { isOnHost } from '@/rails/paid-request/messages/offers'
import {
  type Challenge,
  CHALLENGE_HEADERS,
  isPayable,
  type PayableX402Offer,
  PAYMENT_HEADERS,
} from '@/rails/x402/messages/challenge'
import { decodeChallenge, decodeChallengeHeader } from '@/rails/x402/messages/decode-challenge'
import { readMcpChallenge, readMcpSettlement, X402_PAYMENT_KEY } from '@/rails/x402/messages/mcp'
import {
  type Authorization,
  toTypedAuthorization,
  type TypedAuthorization,
  writePayment,
} from '@/rails/x402/messages/payment'
import { readPaymentError, readSettlement } from '@/rails/x402/messages/read-settlement'
import type { AllowedX402 } from '../agent-api'
import { failure } from '../failure'
import { checkIsRegistered, type Signer } from '../signer'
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
import { signIn } from './x402-sign-in'

/** How far the server's clock may run ahead of this machine's. */
const MAX_CLOCK_LEAD_SECONDS = 30

const typedDataSchema = z.object({
  domain: z.looseObject({ verifyingContract: addressSchema.transform((address) => getAddress(address)) }),
  types: z.unknown(),
  primaryType: z.unknown(),
  message: z.strictObject({
    from: addressSchema.transform((address) => getAddress(address)),
    to: addressSchema.transform((address) => getAddress(address)),
    value: uintSchema,
    validAfter: uintSchema,
    validBefore: uintSchema,
    nonce: bytes32Schema,
  }),
})

/** x402: the wallet signs an EIP-3009 authorization to transfer USDC, which the seller submits to the chain. */
export const x402: Scheme<AllowedX402> = {
  protocol: 'x402',
  challengeField: 'paymentRequired',
  findChallenge: (response) => decodeChallenge(response.headers, () => response.chunks()),
  wasRead: (offers) => offers.x402 !== undefined,
  hideChallenge: (headers) => omit(headers, CHALLENGE_HEADERS),
  checkHeader: (name) => (Object.values(PAYMENT_HEADERS).includes(name) ? RESERVED_HEADER : undefined),
  sign,
  readReceipt: (headers) => readSettlement(headers).transaction,
  readPaymentError: ({ status, headers }, body) =>
    readPaymentError(status, readSettlement(headers), readChallengeHeader(headers), body),
  mcp: {
    paymentKey: X402_PAYMENT_KEY,
    toPayment: decodeHeader,
    async readDemand(message) {
      const headers = readMcpChallenge(message)
      return headers && { headers }
    },
    readReceipt: readMcpSettlement,
  },
  signIn,
}

/** If the server had Coinbase sign, the terms pass the same checks, and the signature is verified before it is sent. */
async function sign({ signer, allowed, quote, maxMicros }: SigningInput<AllowedX402>): Promise<Signed> {
  if (!quote.x402) throw signingRefused(NOT_OFFERED)
  const offer = findOffer(allowed, quote.x402, quote.request.url)
  const asked = typedDataSchema.safeParse(allowed.typedData).data
  if (!asked || !isDeepStrictEqual(asked, toTypedAuthorization(offer.network, asked.message))) {
    throw signingRefused(`something other than a USDC TransferWithAuthorization on ${offer.network.name}`)
  }
  const authorization = asked.message
  checkTerms(authorization, offer, maxMicros)
  await awaitWindow(authorization)

  const typedData = toSignable(offer.network, authorization)
  const signature = allowed.signature
    ? await checkSignature(typedData, allowed.signature)
    : await signWith(signer, typedData)
  const header = writePayment(quote.x402, offer, { signature, authorization }, paymentIdOf(allowed))
  const secrets = { payment: header.value, signature: signature.slice(2) }
  return { offer, header, secrets, sendBefore: Number(authorization.validBefore) - USABLE_MARGIN_SECONDS }
}

/** Hashes the idempotency key: all of a seller's buyers share its ids, and "order-1" is neither unique nor secret. */
function paymentIdOf({ idempotencyKey, intentId }: AllowedX402): string {
  return `pay_${hash('sha256', `${intentId} ${idempotencyKey}`).slice(0, 32)}`
}

function findOffer({ offerIndex, replayed, typedData }: AllowedX402, challenge: Challenge, url: URL): PayableX402Offer {
  if (replayed && offerIndex === null) throw noLongerOffered(Number(typedData.message.validBefore))
  const offer = challenge.offers.find(({ index }) => index === offerIndex)
  if (!offer || !isPayable(offer)) throw signingRefused(NOT_OFFERED)
  if (!offer.resources.every((resource) => isOnHost(resource, url))) throw signingRefused('a resource on another host')
  return offer
}

function checkTerms({ to, value }: Authorization, offer: PayableX402Offer, maxMicros?: bigint): void {
  if (to.toLowerCase() !== offer.payTo) throw signingRefused("a payee that is not the seller's")
  if (BigInt(value) !== offer.amountMicros) throw signingRefused("an amount that is not the seller's price")
  checkPrice(offer, maxMicros)
}

/** Waits until the authorization has no more than the longest validity left, in case the server's clock is ahead. */
async function awaitWindow({ validAfter, validBefore }: Authorization): Promise<void> {
  if (Number(validAfter) * SECOND_MS > Date.now()) throw signingRefused('an authorization that is not valid yet')
  const excessMs = (Number(validBefore) - MAX_VALIDITY_SECONDS) * SECOND_MS - Date.now()
  if (excessMs > MAX_CLOCK_LEAD_SECONDS * SECOND_MS) {
    throw signingRefused(
      `an authorization that lasts more than ${MAX_VALIDITY_SECONDS} s. Check that its clock and this machine's agree`,
    )
  }
  if (excessMs > 0) await sleep(excessMs + 1)
}

type NumberField = 'value' | 'validAfter' | 'validBefore'

/** An authorization as viem takes it. */
type Signable = Omit<TypedAuthorization, 'message'> & {
  message: Omit<Authorization, NumberField> & Record<NumberField, bigint>
}

export function toSignable(network: X402Network, authorization: Authorization): Signable {
  return {
    ...toTypedAuthorization(network, authorization),
    message: {
      ...authorization,
      value: BigInt(authorization.value),
      validAfter: BigInt(authorization.validAfter),
      validBefore: BigInt(authorization.validBefore),
    },
  }
}

/** Verifies that the server's signature is the wallet's, for exactly the terms that were checked. */
async function checkSignature(typedData: Signable, signature: Hex): Promise<Hex> {
  const signedBy = await recoverTypedDataAddress({ ...typedData, signature }).catch(() => undefined)
  if (signedBy === typedData.message.from) return signature
  throw failure('signing_refused', "Nothing was sent: the server's signature is not the wallet's for these terms.")
}

async function signWith(signer: Signer | undefined, typedData: Signable): Promise<Hex> {
  if (!signer) throw failure('wallet_unavailable', 'The server sent no signature, and this client has no wallet.')
  checkIsRegistered(signer, typedData.message.from)
  return signer.signTypedData(typedData)
}

function readChallengeHeader(headers: HttpHeaders): unknown {
  try {
    return decodeChallengeHeader(headers)
  } catch {
    // The header is too large. The rest of the response can still say why the payment failed.
    return undefined
  }
}
