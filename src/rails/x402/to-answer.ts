import { formatUsd, formatUsdIfSet } from '@/core/money'
import { type Address, type Hex, type NetworkId, NETWORKS } from '@/core/networks'
import type { HoldCode } from '@/core/reasons'
import { toUnixSeconds } from '@/core/time'
import type { Approval, Payment } from '@/generated/prisma/client'
import type { FinalResult, Refusal } from '@/ledger/purchase/purchase'
import type { NamedRule } from '@/ledger/rule-notes'
import type { Settings } from '@/platform/settings'
import { toTypedAuthorization } from '@/wire/authorization'
import { type Challenge, isPayable } from '@/wire/challenge'
import { explainDenials, REFUSALS } from './messages'
import type { Allowed, AuthorizeAnswer, Denied, Held, RulesNamed } from './schemas'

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
      return { ...toHeld(result.approval, result.thresholdMicros, settings), ...nameRules(result.rules) }
    case 'refused':
      return toRefused(result, idempotencyKey, settings)
    case 'denied':
      return {
        decision: 'deny',
        reasons: result.denials.map(({ code }) => code),
        replayed: false,
        error: 'policy_denied',
        ...nameRules(result.rules),
        message: explainDenials(result.denials),
        idempotencyKey,
        amountUsd: result.amountMicros > 0n ? formatUsd(result.amountMicros) : undefined,
        offers: challenge.offers.length > 0 ? (result.offers as Denied['offers']) : [],
      }
  }
}

function nameRules(rules: NamedRule[]): RulesNamed {
  return rules.length > 0 ? { rules: rules.map(({ name }) => name), ruleScopes: rules.map(({ scope }) => scope) } : {}
}

function findOffer({ network, payTo, amountMicros }: Payment, { offers }: Challenge): number | null {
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

function toHeld(approval: Approval, thresholdMicros: bigint | undefined, { publicUrl }: Settings): Held {
  const reasons = approval.holds as [HoldCode, ...HoldCode[]]
  return {
    decision: 'step_up',
    reasons,
    replayed: false,
    reason: reasons[0],
    approvalId: approval.id,
    approvalUrl: `${publicUrl}/app/approvals/${approval.id}`,
    idempotencyKey: approval.idempotencyKey,
    amountUsd: formatUsd(approval.amountMicros),
    host: approval.host ?? undefined,
    thresholdUsd: formatUsdIfSet(thresholdMicros),
    expiresAt: approval.expiresAt.toISOString(),
  }
}

const INDEXER_SLACK_SECONDS = 3

function toRefused(
  { code, payment, approval, at }: Refusal & { at: Date },
  idempotencyKey: string,
  settings: Settings,
): Denied {
  const secondsToLapse = payment?.validBefore ? Math.max(toUnixSeconds(payment.validBefore) - toUnixSeconds(at), 0) : 0
  return {
    decision: 'deny',
    reasons: [code],
    replayed: false,
    error: code,
    message: REFUSALS[code],
    idempotencyKey: payment?.idempotencyKey ?? idempotencyKey,
    amountUsd: payment && formatUsd(payment.amountMicros),
    intentId: payment?.id,
    approvalId: approval?.id,
    retryAfterSeconds:
      code === 'payment_outcome_unknown'
        ? secondsToLapse + settings.confirmationSeconds + INDEXER_SLACK_SECONDS
        : undefined,
  }
}
