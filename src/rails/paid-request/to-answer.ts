import { formatUsd } from '@/core/money'
import { toUnixSeconds } from '@/core/time'
import type { Payment } from '@/generated/prisma/client'
import type { PurchaseError, PurchaseResult } from '@/ledger/authorize/purchase'
import { priceOf } from '@/ledger/payment'
import type { Settings } from '@/platform/settings'
import { ERROR_MESSAGES, quotaWording, toDeniedAnswer, toErrorAnswer, toHeldAnswer, type Wording } from '../answers'
import { findMppOffer, toMppTerms, wordingForMpp } from '../mpp/rail'
import { type CdpErrorCode, explainCdpError } from '../x402/cdp/errors'
import { findX402Offer, toX402Terms } from '../x402/rail'
import type { SellerOffers } from './messages/offers'
import type { AllowedAnswer, AuthorizeAnswer, UnpaidOffer } from './schemas'

export function toAnswer(
  result: PurchaseResult & { at: Date; signingError?: CdpErrorCode },
  idempotencyKey: string,
  seller: SellerOffers,
  settings: Settings,
): AuthorizeAnswer {
  switch (result.kind) {
    case 'allowed':
      return toAllowed(result.payment, seller, result.offerIndex, false, settings)
    case 'replayed':
      return toAllowed(result.payment, seller, findOffer(result.payment, seller), true, settings)
    case 'held':
      return toHeldAnswer(result, settings)
    case 'error':
      return {
        ...toErrorAnswer(result, idempotencyKey, { ...quotaWording(settings), ...wordingFor(result.signingError) }),
        retryAfterSeconds: secondsToKnow(result, settings),
      }
    case 'denied':
      return {
        ...toDeniedAnswer(result, idempotencyKey, wordingForMpp(result, seller.offers)),
        offers: seller.offers.length > 0 ? (result.offers as UnpaidOffer[]) : [],
      }
  }
}

export function findOffer(payment: Payment, { offers, x402 }: SellerOffers): number | null {
  const mpp = payment.terms.mpp
  return mpp ? findMppOffer(mpp, offers) : findX402Offer(payment, x402)
}

function toAllowed(
  payment: Payment,
  seller: SellerOffers,
  offerIndex: number | null,
  replayed: boolean,
  settings: Settings,
): AllowedAnswer {
  const mpp = payment.terms.mpp
  return {
    decision: 'allow',
    reasons: [],
    replayed,
    intentId: payment.id,
    idempotencyKey: payment.idempotencyKey,
    amountUsd: formatUsd(priceOf(payment)),
    mandateId: payment.mandateId ?? undefined,
    offerIndex,
    ...(mpp ? toMppTerms(payment, mpp) : toX402Terms(payment, seller.x402, settings)),
  }
}

function wordingFor(errorCode?: CdpErrorCode): Wording | undefined {
  return errorCode && { sign_failed: `${explainCdpError(errorCode)} ${ERROR_MESSAGES.sign_failed}` }
}

const INDEXER_SLACK_SECONDS = 3

function secondsToKnow({ code, payment, at }: PurchaseError & { at: Date }, settings: Settings): number | undefined {
  if (code !== 'payment_outcome_unknown') return undefined
  const secondsToLapse = payment?.validBefore ? Math.max(toUnixSeconds(payment.validBefore) - toUnixSeconds(at), 0) : 0
  return secondsToLapse + settings.confirmationSeconds + INDEXER_SLACK_SECONDS
}
