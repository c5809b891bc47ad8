import { formatUsd } from '@/core/money'
import type { MoneyKind } from '@/core/networks'
import type { ReasonCode } from '@/core/reasons'
import type { Decision, Outcome } from '@/generated/prisma/client'
import type { DecisionDetail } from '@/ledger/decision-detail'
import type { Method } from '@/policy/policy'
import type { StoredSpend } from '@/policy/spend'

export interface DecisionView extends DecisionDetail {
  id: string
  agentId: string
  keyId: string
  sourceAddress: string
  outcome: Outcome
  reasons: ReasonCode[]
  policyVersion: number
  method: Method
  money: MoneyKind
  /** Null where it was denied before a price was known. */
  amountUsd: string | null
  host: string | null
  httpMethod: string | null
  network: string | null
  payTo: string | null
  /** The wallet's balance, if that was known then. */
  balanceUsd: string | null
  paymentId: string | null
  approvalId: string | null
  createdAt: string
}

export function toDecisionView(decision: Decision): DecisionView {
  const spend = decision.spend as unknown as StoredSpend
  const micros = BigInt(spend.judgeMicros)
  return {
    ...(decision.detail as unknown as DecisionDetail),
    id: decision.id,
    agentId: decision.agentId,
    keyId: decision.keyId,
    sourceAddress: decision.sourceAddress,
    outcome: decision.outcome,
    reasons: decision.reasons as ReasonCode[],
    policyVersion: decision.policyVersion,
    method: spend.method,
    money: decision.money,
    amountUsd: micros > 0n ? formatUsd(micros) : null,
    host: spend.host ?? null,
    httpMethod: spend.httpMethod ?? null,
    network: spend.network ?? null,
    payTo: spend.payees[0] ?? null,
    balanceUsd: decision.balanceMicros === null ? null : formatUsd(decision.balanceMicros),
    paymentId: decision.paymentId,
    approvalId: decision.approvalId,
    createdAt: decision.createdAt.toISOString(),
  }
}
