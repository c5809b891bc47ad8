import { hash } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { getAddress } from 'viem/utils'
import { z } from 'zod'
import { addressSchema } from '@/chains/addresses'
import { MAX_VALIDITY_SECONDS, USABLE_MARGIN_SECONDS } from '@/core/limits'
import { SECOND_MS } from '@/core/time'
import { bytes32Schema, uintSchema } from '@/rails/paid-request/messages/json'
import { isOnHost } from '@/rails/paid-request/messages/offers'
import { type Challenge, isPayable, type PayableX402Offer } from '@/rails/x402/messages/challenge'
import { type Authorization, toTypedAuthorization, writePayment } from '@/rails/x402/messages/payment'
import type { AllowedX402 } from './agent-api'
import type { Quote } from './probe'
import { checkSignature, signWith, toSignable } from './signature'
import { checkPrice, noLongerOffered, NOT_OFFERED, refusal, type Signed } from './signed'
import type { Wallet } from './wallet'

/** How far the server's clock may run ahead of ours. The difference is waited out, and never added to the window. */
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

/**
 * Signs what the server allowed, trusting none of it: each term is checked against what the seller itself sent.
 * A signature that the server had Coinbase make passes the same checks before it is sent.
 */
export async function signX402(
  wallet: Wallet | undefined,
  allowed: AllowedX402,
  quote: Quote,
  maxMicros?: bigint,
): Promise<Signed> {
  if (!quote.x402) throw refusal(NOT_OFFERED)
  const offer = findOffer(allowed, quote.x402, quote.request.url)
  const asked = typedDataSchema.safeParse(allowed.typedData).data
  if (!asked || !isDeepStrictEqual(asked, toTypedAuthorization(offer.network, asked.message))) {
    throw refusal(`something other than a USDC TransferWithAuthorization on ${offer.network.name}`)
  }
  const authorization = asked.message
  checkTerms(authorization, offer, maxMicros)
  await awaitWindow(authorization)

  const typedData = toSignable(offer.network, authorization)
  const signature = allowed.signature
    ? await checkSignature(typedData, allowed.signature)
    : await signWith(wallet, typedData)
  const header = writePayment(quote.x402, offer, { signature, authorization }, paymentIdOf(allowed))
  const secrets = { payment: header.value, signature: signature.slice(2) }
  return { offer, header, secrets, sendBefore: Number(authorization.validBefore) - USABLE_MARGIN_SECONDS }
}

/** A seller's ids are shared by all its buyers, and a key such as "order-1" is neither unique nor secret by itself. */
function paymentIdOf({ idempotencyKey, intentId }: AllowedX402): string {
  return `pay_${hash('sha256', `${intentId} ${idempotencyKey}`).slice(0, 32)}`
}

function findOffer({ offerIndex, replayed, typedData }: AllowedX402, challenge: Challenge, url: URL): PayableX402Offer {
  if (replayed && offerIndex === null) throw noLongerOffered(Number(typedData.message.validBefore))
  const offer = challenge.offers.find(({ index }) => index === offerIndex)
  if (!offer || !isPayable(offer)) throw refusal(NOT_OFFERED)
  if (!offer.resources.every((resource) => isOnHost(resource, url))) throw refusal('a resource on another host')
  return offer
}

function checkTerms({ to, value }: Authorization, offer: PayableX402Offer, maxMicros?: bigint): void {
  if (to.toLowerCase() !== offer.payTo) throw refusal("a payee that is not the seller's")
  if (BigInt(value) !== offer.amountMicros) throw refusal("an amount that is not the seller's price")
  checkPrice(offer, maxMicros)
}

async function awaitWindow({ validAfter, validBefore }: Authorization): Promise<void> {
  if (Number(validAfter) * SECOND_MS > Date.now()) throw refusal('an authorization that is not valid yet')
  const excessMs = (Number(validBefore) - MAX_VALIDITY_SECONDS) * SECOND_MS - Date.now()
  if (excessMs > MAX_CLOCK_LEAD_SECONDS * SECOND_MS) {
    throw refusal(
      `an authorization that lasts more than ${MAX_VALIDITY_SECONDS} s. Check that its clock and this machine's agree`,
    )
  }
  if (excessMs > 0) await sleep(excessMs + 1)
}
