import { hash } from 'node:crypto'
import { formatUsd, leftUnder } from '@/core/money'
import type { DenialCode } from '@/core/reasons'
import type { Caller } from '@/ledger/command'
import type { Candidate, Purchase } from '@/ledger/purchase/purchase'
import type { Charge } from './read-charge'
import type { RefundRequest } from './schemas'

/** Before Stripe is asked it has no price. `charge` is its id, or its PaymentIntent's while only that is known. */
export function toUnpricedPurchase(
  caller: Caller,
  { idempotencyKey, keyGenerated, payAgain, amountUsd, context }: RefundRequest,
  charge: string,
  facts?: Partial<Candidate['spend']>,
): Purchase {
  const { agentId } = caller
  const unpriced = { reserveMicros: 0n, judgeMicros: 0n, isNewPayment: true, defects: [], payees: [] }
  return {
    caller,
    idempotencyKey,
    // The amount as it was asked for, since what is left changes. Not the reason: a retry may word that otherwise.
    fingerprint: hash('sha256', `${agentId} refund ${charge} ${amountUsd ?? 'rest'}`, 'base64url'),
    keyGenerated,
    payAgain,
    clientId: null,
    isMadeByServer: true,
    candidates: [{ spend: { agentId, method: 'stripe.refund', charge, ...unpriced, ...facts }, problems: [] }],
    detail: { resource: charge, context },
  }
}

export function leftToRefund({ amount_captured, byOthersMicros, oursMicros }: Charge): bigint {
  return leftUnder(amount_captured, byOthersMicros + oursMicros)
}

export function toPurchase(caller: Caller, request: RefundRequest, charge: Charge): Purchase {
  const { id, money, customer, byOthersMicros, oursMicros } = charge
  const known = { money, payees: customer ? [customer] : [] }
  if (charge.currency !== 'usd')
    return toUnpricedPurchase(caller, request, id, { ...known, defects: ['currency_not_supported'] })

  const leftMicros = leftToRefund(charge)
  const reserveMicros = request.amountUsd ?? leftMicros
  const defects: DenialCode[] = reserveMicros === 0n || reserveMicros > leftMicros ? ['invalid_amount'] : []
  // The ledger adds our own refunds under its lock, so that two at once cannot each miss the other.
  const judgeMicros = reserveMicros + byOthersMicros
  const purchase = toUnpricedPurchase(caller, request, id, { ...known, reserveMicros, judgeMicros, defects })
  const refund = {
    paymentIntent: charge.payment_intent ?? null,
    reason: request.reason ?? null,
    chargeUsd: formatUsd(charge.amount_captured),
    refundedUsd: formatUsd(byOthersMicros + oursMicros),
    disputed: charge.disputed,
  }
  return { ...purchase, detail: { ...purchase.detail, refund } }
}
