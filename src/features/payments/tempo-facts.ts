import { z } from 'zod'
import { findNetwork } from '@/chains/networks'
import { formatUsd } from '@/core/money'
import type { Decision, Payment } from '@/generated/prisma/client'
import type { DecisionDetail } from '@/ledger/authorize/decisions'
import { feeOf, priceOf } from '@/ledger/payment'
import type { Split, StoredSpend } from '@/policy/spend'

const recipientSchema = z.object({
  payTo: z.string(),
  amountUsd: z.string(),
  isNew: z.boolean().describe('The payment was held because this recipient is new to the organization'),
})
type Recipient = z.infer<typeof recipientSchema>

/** The parts of a payment's amount on Tempo. */
export const tempoFactsSchema = z.object({
  token: z.string().nullable().describe("The token's symbol, or its address if it is not a known token"),
  priceUsd: z.string(),
  fee: z
    .object({ kind: z.enum(['sponsored', 'maximum', 'real']), usd: z.string() })
    .nullable()
    .describe('The `maximum` fee is reserved until the chain shows the `real` one. Null if none is owed or known'),
  recipients: z.array(recipientSchema).describe('The seller first, with what the splits leave of the price'),
})
export type TempoFacts = z.infer<typeof tempoFactsSchema>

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
