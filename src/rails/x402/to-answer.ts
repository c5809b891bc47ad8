import { formatUsd } from '@/core/money'
import { type Address, type Hex, type NetworkId, NETWORKS } from '@/core/networks'
import { toUnixSeconds } from '@/core/time'
import type { Payment } from '@/generated/prisma/client'
import type { FinalResult, Refusal } from '@/ledger/purchase/purchase'
import type { Settings } from '@/platform/settings'
import { toTypedAuthorization } from '@/wire/authorization'
import { type Challenge, isPayable } from '@/wire/challenge'
import { toDenied, toHeld, toRefused } from '../answer/to-answer'
import type { Allowed, AuthorizeAnswer, OfferFate } from './schemas'

export function toAnswer(
  result: FinalResult & { at: Date },
  idempotencyKey: string,
  challenge: Challenge,
  settings: Settings,
): AuthorizeAnswer {
  switch (result.kind) {
    case 'allowed':
      return toAllowed(result.payment, challenge, result.candidateIndex, false)
    case 'replayed':
      return toAllowed(result.payment, challenge, findOffer(result.payment, challenge), true)
    case 'held':
      return toHeld(result, settings)
    case 'refused':
      return { ...toRefused(result, idempotencyKey), retryAfterSeconds: secondsToKnow(result, settings) }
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

function toAllowed(payment: Payment, challenge: Challenge, offerIndex: number | null, replayed: boolean): Allowed {
  const network = NETWORKS[payment.network as NetworkId]
  return {
    decision: 'allow',
    reasons: [],
    replayed,
    intentId: payment.id,
    idempotencyKey: payment.idempotencyKey,
    amountUsd: formatUsd(payment.amountMicros),
    mandateId: payment.mandateId ?? undefined,
    network: network.id,
    x402Version: challenge.version,
    offerIndex,
    typedData: toTypedAuthorization(network, {
      from: payment.walletAddress as Address,
      to: payment.payTo as Address,
      value: payment.amountMicros.toString(),
      validAfter: '0',
      validBefore: String(toUnixSeconds(payment.validBefore as Date)),
      nonce: payment.nonce as Hex,
    }),
  }
}

const INDEXER_SLACK_SECONDS = 3

function secondsToKnow({ code, payment, at }: Refusal & { at: Date }, settings: Settings): number | undefined {
  if (code !== 'payment_outcome_unknown') return undefined
  const secondsToLapse = payment?.validBefore ? Math.max(toUnixSeconds(payment.validBefore) - toUnixSeconds(at), 0) : 0
  return secondsToLapse + settings.confirmationSeconds + INDEXER_SLACK_SECONDS
}
