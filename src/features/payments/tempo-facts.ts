import { findNetwork } from '@/chains/networks'
import { formatUsd } from '@/core/money'
import type { Decision, Payment } from '@/generated/prisma/client'
import type { DecisionDetail } from '@/ledger/authorize/decisions'
import { feeOf, priceOf } from '@/ledger/payment'
import type { Split, StoredSpend } from '@/policy/spend'

export interface Recipient {
  payTo: string
  amountUsd: string
  /** It was held for being new to the organization. */
  isNew: boolean
}

/** What an amount on Tempo is made of. */
export interface TempoFacts {
  /** Its symbol, or the address of one that is not pinned. */
  token: string | null
  priceUsd: string
  /** `maximum` is reserved until the chain shows the `real` one. Null where none is owed or known. */
  fee: { kind: 'sponsored' | 'maximum' | 'real'; usd: string } | null
  /** The seller's own first, with what the splits leave of the price. */
  recipients: Recipient[]
}

export function symbolOf(network: string | null | undefined, asset: string): string {
  return findNetwork(network ?? '')?.tokens.find(({ address }) => address === asset)?.symbol ?? asset
}

function toRecipients(payTo: string | null, price: bigint, splits: Split[], newPayees: string[] = []): Recipient[] {
  if (!payTo) return []
  const rest = splits.reduce((left, { amountMicros }) => left - BigInt(amountMicros), price)
  return [{ payTo, amountMicros: rest > 0n ? rest : 0n }, ...splits].map((part) => ({
    payTo: part.payTo,
    amountUsd: formatUsd(BigInt(part.amountMicros)),
    isNew: newPayees.includes(part.payTo),
  }))
}

function newPayeesOf({ detail, reasons }: Decision, { payees }: StoredSpend): string[] {
  // A decision lists its new payees only when the payment has more than one payee.
  return (detail as unknown as DecisionDetail).newPayees ?? (reasons.includes('new_pay_to') ? payees : [])
}

export function tempoFactsOfDecision(decision: Decision): TempoFacts | null {
  const spend = decision.spend as unknown as StoredSpend
  const price = BigInt(spend.judgeMicros)
  if (spend.method !== 'mpp.tempo' || price === 0n) return null
  const maxFee = BigInt(spend.reserveMicros) - price
  // An offer that cannot be paid has no transaction, and so no fee to speak of.
  const isKnown = maxFee > 0n || spend.defects.length === 0
  return {
    token: spend.asset ? symbolOf(spend.network, spend.asset) : null,
    priceUsd: formatUsd(price),
    fee: isKnown ? { kind: maxFee > 0n ? 'maximum' : 'sponsored', usd: formatUsd(maxFee) } : null,
    recipients: toRecipients(spend.payees[0] ?? null, price, spend.splits ?? [], newPayeesOf(decision, spend)),
  }
}

function viewFee(payment: Payment): TempoFacts['fee'] {
  const { terms, status } = payment
  const feeMicros = feeOf(payment)
  const usd = formatUsd(feeMicros ?? 0n)
  if (terms.mpp?.transaction.sponsored) return { kind: 'sponsored', usd }
  return feeMicros ? { kind: status === 'settled' ? 'real' : 'maximum', usd } : null
}

export function tempoFactsOfPayment(payment: Payment): TempoFacts | null {
  const { method, network, facts, feeOfId, payTo } = payment
  if (method !== 'mpp.tempo') return null
  const price = priceOf(payment)
  return {
    token: facts.asset ? symbolOf(network, facts.asset) : null,
    priceUsd: formatUsd(price),
    fee: viewFee(payment),
    recipients: feeOfId ? [] : toRecipients(payTo, price, facts.splits ?? []),
  }
}
