import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { getAddress } from 'viem/utils'
import { z } from 'zod'
import { MAX_VALIDITY_SECONDS } from '@/core/limits'
import { formatUsd } from '@/core/money'
import type { Hex } from '@/core/networks'
import { addressSchema } from '@/core/schemas'
import { SECOND_MS, toUnixSeconds } from '@/core/time'
import { type Authorization, toTypedAuthorization } from '@/wire/authorization'
import { isPayable, type PayableOffer } from '@/wire/challenge'
import { isOnHost } from '@/wire/resource'
import type { SignedAuthorization } from '@/wire/write-payment'
import type { Allowed } from './agent-api'
import { denial, type Failure, failure } from './failure'
import type { Quote } from './probe'
import { checkSignature, signWith, toSignable } from './signature'
import type { Wallet } from './wallet'

export interface Signed {
  offer: PayableOffer
  payload: SignedAuthorization
}

/** How far the server's clock may run ahead of ours. The difference is waited out, and never added to the window. */
const MAX_CLOCK_LEAD_SECONDS = 30

const uintSchema = z.string().regex(/^(?:0|[1-9]\d{0,77})$/)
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
    nonce: z.custom<Hex>((nonce) => typeof nonce === 'string' && /^0x[0-9a-f]{64}$/i.test(nonce)),
  }),
})

function refusal(problem: string): Failure {
  return failure('signing_refused', `Nothing was signed or sent: the server asked for ${problem}.`)
}

/**
 * Signs what the server allowed, trusting none of it: each term is checked against what the seller itself sent.
 * A signature that the server had Coinbase make passes the same checks before it is sent.
 */
export async function sign(
  wallet: Wallet | undefined,
  allowed: Allowed,
  quote: Quote,
  maxMicros?: bigint,
): Promise<Signed> {
  const offer = findOffer(allowed, quote)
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
  return { offer, payload: { signature, authorization } }
}

function findOffer({ offerIndex, replayed, typedData }: Allowed, { challenge, request }: Quote): PayableOffer {
  if (replayed && offerIndex === null) {
    const secondsToLapse = Number(typedData.message.validBefore) - toUnixSeconds(new Date())
    throw failure(
      'payment_outcome_unknown',
      'An earlier payment for this request is still open, on terms that the seller no longer offers.',
      { retryAfterSeconds: Math.max(secondsToLapse, 1) },
    )
  }
  const offer = challenge.offers.find(({ index }) => index === offerIndex)
  if (!offer || !isPayable(offer)) throw refusal("terms that are not one of the seller's payable offers")
  if (!offer.resources.every((resource) => isOnHost(resource, request.url))) throw refusal('a resource on another host')
  return offer
}

function checkTerms({ to, value }: Authorization, offer: PayableOffer, maxMicros?: bigint): void {
  if (to.toLowerCase() !== offer.payTo) throw refusal("a payee that is not the seller's")
  if (BigInt(value) !== offer.amountMicros) throw refusal("an amount that is not the seller's price")
  if (maxMicros !== undefined && offer.amountMicros > maxMicros) {
    const amountUsd = formatUsd(offer.amountMicros)
    throw denial('max_amount_exceeded', `The price, ${amountUsd} USD, is above maxAmountUsd.`, { amountUsd })
  }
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
