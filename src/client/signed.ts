import { formatUsd } from '@/core/money'
import { toUnixSeconds } from '@/core/time'
import type { PayableSellerOffer } from '@/rails/paid-request/messages/offers'
import type { PaymentHeader } from '@/rails/x402/messages/payment'
import type { Secrets } from './answer'
import { denial, type Failure, failure } from './failure'

/** A payment of either protocol, ready to be sent. */
export interface Signed {
  offer: PayableSellerOffer
  header: PaymentHeader
  secrets: Secrets
  /** The Unix time after which a seller would refuse it as expired. */
  sendBefore: number
  maxFeeUsd?: string
}

export const NOT_OFFERED = "terms that are not one of the seller's payable offers"

export function refusal(problem: string): Failure {
  return failure('signing_refused', `Nothing was signed or sent: the server asked for ${problem}.`)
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
