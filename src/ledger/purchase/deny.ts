import { formatUsd } from '@/core/money'
import type { Denial } from '@/policy/decision'
import type { Books } from '../books/books'
import type { DenialView } from '../decision-detail'
import type { Judgement } from './judge'
import type { Purchase, PurchaseResult, Refusal } from './purchase'
import { recordDenial } from './record-decision'

function toDenialView({ code, limitMicros, usedMicros }: Denial): DenialView {
  const usd = (micros?: bigint): string | undefined => (micros === undefined ? undefined : formatUsd(micros))
  return { code, limitUsd: usd(limitMicros), usedUsd: usd(usedMicros) }
}

export async function deny(
  books: Books,
  purchase: Pick<Purchase, 'caller' | 'detail'>,
  judgement: Judgement,
  found: Denial[],
): Promise<PurchaseResult> {
  const { spend, offers, balanceMicros } = judgement
  const denials = found.map(toDenialView)
  const detail = { ...purchase.detail, denials, offers }
  await recordDenial(books, {
    caller: purchase.caller,
    spend,
    reasons: found.map(({ code }) => code),
    detail,
    balanceMicros,
  })
  return { kind: 'denied', amountMicros: spend.judgeMicros, denials, offers }
}

export async function refuse(
  books: Books,
  { caller, detail }: Purchase,
  { spend, balanceMicros }: Judgement,
  refusal: Refusal,
): Promise<Refusal> {
  const links = { paymentId: refusal.payment?.id, approvalId: refusal.approval?.id }
  await recordDenial(books, { caller, spend, reasons: [refusal.code], detail, balanceMicros, ...links })
  return refusal
}
