import type { Address, Hex } from '@/chains/networks'
import { toUnixSeconds } from '@/core/time'
import { memoFor } from './memo'
import type { PayableMppOffer } from './offer'
import type { TempoTerms } from './terms'

const TEMPO_VALIDITY_SECONDS = 25
/** A node wants over 3 s left and a sponsor 15, and the transaction has yet to reach them. */
const LEAST_SECONDS_LEFT = { unsponsored: 5, sponsored: 17 }

/** A transfer takes up to 50,000 gas, and 250,000 more if its recipient holds none of the token. Unused gas is free. */
const GAS_PER_TRANSFER = 300_000
/** A seller first simulates with `eth_call`, which can count 250,000 each for a new account and a new nonce key. */
const SPARE_GAS = 600_000
/** The most that mppx's sponsor takes by default. */
const MAX_SPONSORED_GAS = 2_000_000
/** The base fee was fixed at 20 * 10^9, and since TIP-1067 is capped at 12 * 10^9. Only the base fee is charged. */
const MAX_FEE_PER_GAS = '24000000000'

type Fee = Pick<TempoTerms, 'sponsored' | 'gas' | 'maxFeePerGas' | 'maxPriorityFeePerGas'>

/** `maxFeeOf(feeTermsFor(offer))` is the most that paying an offer adds to its price. */
export function feeTermsFor({ splits, sponsored }: Pick<PayableMppOffer, 'splits' | 'sponsored'>): Fee {
  const needed = SPARE_GAS + GAS_PER_TRANSFER * (1 + splits.length)
  const gas = String(sponsored ? Math.min(needed, MAX_SPONSORED_GAS) : needed)
  return { sponsored, gas, maxFeePerGas: MAX_FEE_PER_GAS, maxPriorityFeePerGas: '0' }
}

/** Whether a transaction sent now can still be taken. */
export function hasTimeLeft(
  { sponsored, validBefore }: Pick<TempoTerms, 'sponsored' | 'validBefore'>,
  now: Date,
): boolean {
  return validBefore - toUnixSeconds(now) >= leastSecondsLeft(sponsored)
}

export function leastSecondsLeft(sponsored: boolean): number {
  return LEAST_SECONDS_LEFT[sponsored ? 'sponsored' : 'unsponsored']
}

/** Undefined if the challenge leaves too little time. */
export function validBeforeFor(
  { challenge: { expiresAt }, sponsored }: Pick<PayableMppOffer, 'challenge' | 'sponsored'>,
  now: Date,
): number | undefined {
  const longest = toUnixSeconds(now) + TEMPO_VALIDITY_SECONDS
  const validBefore = expiresAt ? Math.min(longest, toUnixSeconds(expiresAt)) : longest
  return hasTimeLeft({ sponsored, validBefore }, now) ? validBefore : undefined
}

/** The transaction that pays an offer. Undefined if the challenge leaves too little time. */
export function tempoTermsFor(
  offer: PayableMppOffer,
  wallet: string,
  nonce: string,
  now: Date,
): TempoTerms | undefined {
  const validBefore = validBeforeFor(offer, now)
  if (validBefore === undefined) return undefined
  return {
    chainId: offer.network.chainId,
    from: wallet.toLowerCase() as Address,
    token: offer.token.address,
    transfers: transfersFor(offer, memoFor(offer.challenge, nonce)),
    ...feeTermsFor(offer),
    validBefore,
  }
}

/** Whether a transaction pays just what an offer asks: its chain, its token, each recipient and amount, and who pays the fee. */
export function paysOffer({ chainId, token, sponsored, transfers }: TempoTerms, offer: PayableMppOffer): boolean {
  const asked = transfersFor(offer, transfers[0].memo)
  return (
    chainId === offer.network.chainId &&
    token === offer.token.address &&
    sponsored === offer.sponsored &&
    transfers.length === asked.length &&
    asked.every(({ to, amount, memo }, position) => {
      const transfer = transfers[position]
      return transfer?.to === to && transfer.amount === amount && transfer.memo === memo
    })
  )
}

function transfersFor({ payTo, amountMicros, splits }: PayableMppOffer, memo: Hex): TempoTerms['transfers'] {
  const rest = splits.reduce((left, split) => left - split.amountMicros, amountMicros)
  return [
    { to: payTo, amount: String(rest), memo },
    ...splits.map(({ payTo: to, amountMicros: part, ...ownMemo }) => ({ to, amount: String(part), ...ownMemo })),
  ]
}
