import { formatUsd } from '@/core/money'
import type { NetworkId } from '@/core/networks'
import { toUnixSeconds } from '@/core/time'
import type { Payment } from '@/generated/prisma/client'
import type { FinalResult, Refusal } from '@/ledger/purchase/purchase'
import type { Settings } from '@/platform/settings'
import { type Challenge, isPayable } from '@/wire/challenge'
import { REFUSALS, type Wording } from '../answer/messages'
import { toDenied, toHeld, toRefused } from '../answer/to-answer'
import { authorizationOf } from './authorization-of'
import { type CdpProblem, explainProblem } from './cdp/problems'
import { signatureOf } from './cdp/sign-payment'
import type { Allowed, AuthorizeAnswer, OfferFate } from './schemas'

export function toAnswer(
  result: FinalResult & { at: Date; signingProblem?: CdpProblem },
  idempotencyKey: string,
  challenge: Challenge,
  settings: Settings,
): AuthorizeAnswer {
  switch (result.kind) {
    case 'allowed':
      return toAllowed(result.payment, challenge, result.candidateIndex, false, settings)
    case 'replayed':
      return toAllowed(result.payment, challenge, findOffer(result.payment, challenge), true, settings)
    case 'held':
      return toHeld(result, settings)
    case 'refused':
      return {
        ...toRefused(result, idempotencyKey, wordingFor(result.signingProblem)),
        retryAfterSeconds: secondsToKnow(result, settings),
      }
    case 'denied':
      return {
        ...toDenied(result, idempotencyKey),
        offers: challenge.offers.length > 0 ? (result.offers as OfferFate[]) : [],
      }
  }
}

export function findOffer({ network, payTo, amountMicros }: Payment, { offers }: Challenge): number | null {
  const same = offers.find(
    (offer) =>
      isPayable(offer) && offer.network.id === network && offer.payTo === payTo && offer.amountMicros === amountMicros,
  )
  return same?.index ?? null
}

function toAllowed(
  payment: Payment,
  challenge: Challenge,
  offerIndex: number | null,
  replayed: boolean,
  settings: Settings,
): Allowed {
  return {
    decision: 'allow',
    reasons: [],
    replayed,
    intentId: payment.id,
    idempotencyKey: payment.idempotencyKey,
    amountUsd: formatUsd(payment.amountMicros),
    mandateId: payment.mandateId ?? undefined,
    network: payment.network as NetworkId,
    x402Version: challenge.version,
    offerIndex,
    typedData: authorizationOf(payment),
    signature: signatureOf(settings, payment),
  }
}

function wordingFor(problem?: CdpProblem): Wording | undefined {
  return problem && { sign_failed: `${explainProblem(problem)} ${REFUSALS.sign_failed}` }
}

const INDEXER_SLACK_SECONDS = 3

function secondsToKnow({ code, payment, at }: Refusal & { at: Date }, settings: Settings): number | undefined {
  if (code !== 'payment_outcome_unknown') return undefined
  const secondsToLapse = payment?.validBefore ? Math.max(toUnixSeconds(payment.validBefore) - toUnixSeconds(at), 0) : 0
  return secondsToLapse + settings.confirmationSeconds + INDEXER_SLACK_SECONDS
}
