import { z } from 'zod'
import type { Hex } from '@/chains/networks'
import { formatUsd } from '@/core/money'
import { toUnixSeconds } from '@/core/time'
import { signTempo, writeCredential } from '@/rails/mpp/messages/credential'
import { isPayableMpp, type MppChallenge, type PayableMppOffer } from '@/rails/mpp/messages/offer'
import { readMppOffer } from '@/rails/mpp/messages/read-mpp-offer'
import { maxFeeOf, type TempoTerms } from '@/rails/mpp/messages/terms'
import { feeTermsFor, isBoundTo, leastSecondsLeft, paysOffer } from '@/rails/mpp/messages/to-terms'
import { uintSchema } from '@/rails/paid-request/messages/json'
import { BEFORE_ANY_EXPIRY } from '@/rails/paid-request/messages/offers'
import type { AllowedMpp } from './agent-api'
import type { Quote } from './probe'
import { checkPrice, noLongerOffered, NOT_OFFERED, refusal, type Signed } from './signed'
import { cannotSignTempo, checkIsRegistered, type Wallet } from './wallet'

/** The server's window, and room for its clock to run ahead. Waiting that out would use the window up. */
const MAX_WINDOW_SECONDS = 60
/** A newer server may know of dearer gas than this client does. */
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

/** Signs the transaction that the server allowed, trusting none of it: each term is checked against the seller's own offer. */
export async function signMpp(
  wallet: Wallet | undefined,
  allowed: AllowedMpp,
  quote: Quote,
  maxMicros?: bigint,
): Promise<Signed> {
  const terms = termsSchema.safeParse(allowed.transaction).data
  if (!terms) throw refusal('something other than transfers on Tempo')
  if (allowed.replayed && allowed.offerIndex === null) throw noLongerOffered(terms.validBefore)
  const offer = quote.offers.find(({ index }) => index === allowed.offerIndex)
  if (offer?.protocol !== 'mpp' || !isPayableMpp(offer) || !paysOffer(terms, offer)) throw refusal(NOT_OFFERED)

  const challenge = findChallenge(allowed, terms, offer)
  if (!isBoundTo(terms.transfers[0].memo, challenge)) throw refusal("a memo that is not the challenge's")
  if (maxFeeOf(terms) > FEE_TOLERANCE * maxFeeOf(feeTermsFor(offer))) throw refusal('a fee above what a payment takes')
  if (terms.validBefore > toUnixSeconds(new Date()) + MAX_WINDOW_SECONDS) {
    throw refusal(
      `a transaction that lasts more than ${MAX_WINDOW_SECONDS} s. Check that its clock and this machine's agree`,
    )
  }
  checkPrice(offer, maxMicros)

  const transaction = await signWith(wallet, terms)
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

/** A replay echoes the challenge that its memo is bound to, which must have asked for just what the seller asks now. */
function findChallenge({ challenge, replayed }: AllowedMpp, terms: TempoTerms, offer: PayableMppOffer): MppChallenge {
  if (challenge === offer.challenge.serialized) return offer.challenge
  const earlier = readMppOffer(challenge, offer.index, BEFORE_ANY_EXPIRY)
  const isAlike =
    isPayableMpp(earlier) && earlier.challenge.realm === offer.challenge.realm && paysOffer(terms, earlier)
  if (replayed && isAlike) return earlier.challenge
  throw refusal("a challenge that is not the seller's")
}

async function signWith(wallet: Wallet | undefined, terms: TempoTerms): Promise<Hex> {
  if (!wallet?.signTransaction) throw cannotSignTempo()
  checkIsRegistered(wallet, terms.from)
  const signed = await signTempo({ signTransaction: wallet.signTransaction }, terms).catch((error: unknown) => {
    throw cannotSignTempo(error)
  })
  // An account that ignores the serializer signs some other kind of transaction, which must not leave.
  if (!signed.startsWith(terms.sponsored ? '0x78' : '0x76')) throw cannotSignTempo()
  return signed
}
