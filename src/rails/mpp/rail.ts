import { z } from 'zod'
import { type Hex, TEMPO_NETWORK_IDS, type TempoNetworkId } from '@/chains/networks'
import { formatUsd } from '@/core/money'
import { fromUnixSeconds } from '@/core/time'
import type { Payment } from '@/generated/prisma/client'
import type { Denied, Offer, Purchase } from '@/ledger/authorize/purchase'
import type { Books } from '@/ledger/books/books'
import { defineNeed, type Need } from '@/ledger/books/needs'
import type { PaymentChanges } from '@/ledger/books/tables'
import { payeesOf, priceOf } from '@/ledger/payment'
import type { Rail } from '@/ledger/rail'
import type { Split } from '@/policy/spend'
import type { Wording } from '../answers'
import type { SellerOffer } from '../paid-request/messages/offers'
import { isPayableMpp, type MppOffer } from './messages/offer'
import { maxFeeOf, type StoredMpp, tempoTermsSchema } from './messages/terms'
import { feeTermsFor, hasTimeLeft, memoFor, paysOffer, tempoTermsFor, validBeforeFor } from './messages/to-terms'
import { maxFeeIn } from './policy'

// MPP's charge on Tempo: the wallet signs a whole transaction, and pays its fee unless the seller does.

declare module '@/ledger/payment' {
  interface PaymentTerms {
    mpp?: StoredMpp
  }
}

export const mppRail: Rail = {
  isUsable: ({ terms }, now) => !terms.mpp || hasTimeLeft(terms.mpp.transaction, now),
  // A transaction is bound to one challenge, which soon expires. Without renewal its key could never pay.
  renewsReleased: true,
  maxFeeIn,
}

/** Why an MPP offer cannot be paid by this agent now, whatever its policy. */
export const MPP_OFFER_ERRORS = ['challenge_expired', 'wallet_cannot_sign'] as const
export type MppOfferError = (typeof MPP_OFFER_ERRORS)[number]

export function splitsIn({ splits }: MppOffer): Split[] | undefined {
  if (splits.length === 0) return undefined
  return splits.map(({ payTo, amountMicros }) => ({ payTo, amountMicros: String(amountMicros) }))
}

/** The price is what is judged. The most that the fee can be is reserved with it. */
export function toMppOffer(given: Offer['spend'], offer: MppOffer, nonce: Hex): Offer {
  const { amountMicros = 0n, payTo, token, errors } = offer
  const splits = splitsIn(offer)
  const reserveMicros = amountMicros > 0n ? amountMicros + maxFeeOf(feeTermsFor(offer)) : 0n
  const spend = {
    ...given,
    method: 'mpp.tempo' as const,
    reserveMicros,
    asset: token?.address,
    payees: payeesOf({ payTo, splits }),
    splits,
  }
  if (!isPayableMpp(offer)) return { spend, errors }
  return {
    spend,
    errors,
    findError({ settings, now }): MppOfferError | undefined {
      if (settings.of(spend.agentId).walletMode === 'cdp') return 'wallet_cannot_sign'
      return validBeforeFor(offer, now) === undefined ? 'challenge_expired' : undefined
    },
    prepare({ settings, now }, { replaces }) {
      const { walletAddress } = settings.of(spend.agentId)
      const transaction = walletAddress && tempoTermsFor(offer, walletAddress, memoSeedOf(nonce, replaces), now)
      if (!transaction) throw new Error('An MPP offer went ahead without a wallet, or without time left')
      return {
        walletAddress,
        reference: transaction.transfers[0].memo,
        validBefore: fromUnixSeconds(transaction.validBefore),
        terms: { mpp: { challenge: offer.challenge.serialized, transaction }, feeMicros: `${maxFeeOf(transaction)}` },
      }
    },
  }
}

/** A renewed key's transaction has a memo of its own, also where the seller repeats its challenge. */
function memoSeedOf(nonce: Hex, replaces?: Payment): string {
  return replaces ? `${nonce} ${replaces.id}` : nonce
}

/** A memo's last bytes come from its challenge's id, and the others from its seller's realm and its key. */
const CHALLENGE_HEX_DIGITS = 14

/** Whether a transfer out of policy has a nonce or a memo in this range. */
const transferNeed = defineNeed<{ from: string; to: string }, boolean>(
  'transfer',
  { from: 'text', to: 'text' },
  `to_json(EXISTS (SELECT FROM (SELECT organization_id FROM transfers WHERE reference BETWEEN r."from" AND r."to" OFFSET 0) found
    WHERE organization_id = $1))`,
)

/**
 * Checks whether this key already paid in a payment that a database restore lost, since Tempo would accept a second
 * transaction. It searches the out-of-policy transfers for the key's memos and its x402 nonce.
 */
export function lostPaymentNeeds(
  books: Books,
  { caller, replaces }: Purchase,
  offers: SellerOffer[],
  nonce: Hex,
): Need<boolean>[] {
  if (!replaces && !books.settings.of(caller.agentId).policy.methods.includes('mpp.tempo')) return []
  const realms = new Set(
    offers.flatMap((offer) => (offer.protocol === 'mpp' && isPayableMpp(offer) ? offer.challenge.realm : [])),
  )
  if (realms.size === 0 && !replaces) return []
  const memos = [...realms].map((realm) => memoFor({ id: '', realm }, memoSeedOf(nonce, replaces)))
  return [nonce, ...memos, ...(replaces?.reference ? [replaces.reference] : [])].map((reference) => {
    const start = reference.slice(0, -CHALLENGE_HEX_DIGITS)
    return transferNeed({ from: start.padEnd(reference.length, '0'), to: start.padEnd(reference.length, 'f') })
  })
}

/** The payment's amount and terms with its fee replaced. */
export function withFee(payment: Payment, feeMicros: bigint): Pick<Payment, 'amountMicros' | 'terms'> {
  return { amountMicros: priceOf(payment) + feeMicros, terms: { ...payment.terms, feeMicros: `${feeMicros}` } }
}

/** Reserves the maximum fee again, for a transaction that can be mined again after a reorg. */
export function withMaxFee(payment: Payment): PaymentChanges {
  return payment.terms.mpp ? withFee(payment, maxFeeOf(payment.terms.mpp.transaction)) : {}
}

export function findMppOffer({ transaction }: StoredMpp, offers: SellerOffer[]): number | null {
  const same = offers.find((offer) => offer.protocol === 'mpp' && isPayableMpp(offer) && paysOffer(transaction, offer))
  return same?.index ?? null
}

/** What an allowed answer adds for MPP. */
export const mppTermsSchema = z.object({
  protocol: z.literal('mpp'),
  network: z.enum(TEMPO_NETWORK_IDS),
  /** Reserved beside the price. Zero where the seller pays the fee. */
  maxFeeUsd: z.string(),
  /** The one `Payment` challenge to echo. A replay has the first request's, which its transaction is bound to. */
  challenge: z.string(),
  transaction: tempoTermsSchema,
})
export type MppTerms = z.infer<typeof mppTermsSchema>

export function toMppTerms({ network }: Payment, { challenge, transaction }: StoredMpp): MppTerms {
  const maxFeeUsd = formatUsd(maxFeeOf(transaction))
  return { protocol: 'mpp', network: network as TempoNetworkId, maxFeeUsd, challenge, transaction }
}

function explainUnpayable(reasons: string[]): string {
  if (reasons.includes('wallet_cannot_sign')) return 'A wallet at Coinbase CDP cannot sign for MPP'
  if (reasons.includes('challenge_expired')) return "The seller's challenge leaves too little time to pay"
  return 'The seller offers no Tempo charge that can be paid'
}

/** The denial messages to use if the denied offer is an MPP offer. */
export function wordingForMpp({ offers: unpaid, offerIndex }: Denied, offers: SellerOffer[]): Wording | undefined {
  if (offers[offerIndex]?.protocol !== 'mpp') return undefined
  return {
    method_not_allowed: "The seller asks for MPP, and this agent's methods do not have mpp.tempo",
    asset_not_allowed: 'The offer is not in a Tempo stablecoin that this agent may pay in',
    no_payable_offer: explainUnpayable(unpaid?.find(({ index }) => index === offerIndex)?.reasons ?? []),
  }
}
