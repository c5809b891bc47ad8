import { keccak256, stringToBytes } from 'viem/utils'
import type { Address, Hex } from '@/chains/networks'
import { toUnixSeconds } from '@/core/time'
import type { MppChallenge, PayableMppOffer } from './offer'
import type { TempoTerms } from './terms'

export const TEMPO_VALIDITY_SECONDS = 25
/** A node refuses a transaction with under 3 s left, and a sponsor one with under 15. Allow 2 s to reach them. */
const LEAST_SECONDS_LEFT = { unsponsored: 5, sponsored: 17 }

/** A transfer takes up to 50,000 gas, and 250,000 more if its recipient holds none of the token. Unused gas is free. */
const GAS_PER_TRANSFER = 300_000
/** A seller first simulates with `eth_call`, which can count 250,000 each for a new account and a new nonce key. */
const SPARE_GAS = 600_000
/** The highest gas limit that mppx's sponsor accepts by default. */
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

/** Whether a transaction sent now would still be accepted. */
export function hasTimeLeft(
  { sponsored, validBefore }: Pick<TempoTerms, 'sponsored' | 'validBefore'>,
  now: Date,
): boolean {
  return validBefore - toUnixSeconds(now) >= leastSecondsLeft(sponsored)
}

export function leastSecondsLeft(sponsored: boolean): number {
  return LEAST_SECONDS_LEFT[sponsored ? 'sponsored' : 'unsponsored']
}

/** When a transaction signed now should expire. Undefined if the challenge leaves too little time. */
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

type Bound = Pick<MppChallenge, 'id' | 'realm'>

function fingerprint(text: string, bytes: number): string {
  return keccak256(stringToBytes(text)).slice(2, 2 + 2 * bytes)
}

function withClient({ id, realm }: Bound, client: string): Hex {
  return `0x${fingerprint('mpp', 4)}01${fingerprint(realm, 10)}${client}${fingerprint(id, 7)}`
}

/**
 * Builds MPP's attribution memo, with the purchase's nonce in the field for the client's id. mppx has the same
 * function, but in a module that takes seconds to load.
 */
export function memoFor(challenge: Bound, nonce: string): Hex {
  return withClient(challenge, fingerprint(nonce, 10))
}

export function isBoundTo(memo: string, challenge: Bound): boolean {
  return /^0x[0-9a-f]{64}$/.test(memo) && memo === withClient(challenge, memo.slice(32, 52))
}
