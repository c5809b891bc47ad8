import type { Method } from '@/core/methods'
import { formatUsd, type MoneyKind } from '@/core/money'
import type { ReasonCode } from '@/core/reasons'
import type { Decision, Outcome } from '@/generated/prisma/client'
import type { DecisionDetail, RuleNote } from '@/ledger/authorize/decisions'
import type { WebhookAnswer } from '@/policy/decision'
import type { StoredSpend } from '@/policy/spend'
import type { Reader } from '../agents/agent'
import { type TempoFacts, tempoFactsOfDecision } from './tempo-facts'
import { type RailFacts, readSpenders, type Spender, toRailFacts } from './view'

export interface DecisionView extends Omit<DecisionDetail, 'mandateId' | 'webhookAnswer'>, Spender, RailFacts {
  id: string
  agentId: string
  /** Null where Stripe asked. */
  keyId: string | null
  sourceAddress: string
  outcome: Outcome
  reasons: ReasonCode[]
  policyVersion: number
  teamRulesVersion: number | null
  organizationRulesVersion: number
  method: Method
  money: MoneyKind
  /** Null where it was denied before a price was known. */
  amountUsd: string | null
  /** What the per-payment bounds judged, where that is more: a card's total with this increment, or a charge's refunds. */
  totalUsd: string | null
  /** It is about a further amount on a card payment. */
  isIncrement: boolean
  host: string | null
  httpMethod: string | null
  network: string | null
  payTo: string | null
  tempo: TempoFacts | null
  /** The wallet's balance, if that was known then. */
  balanceUsd: string | null
  paymentId: string | null
  approvalId: string | null
  /** The mandate that let it through. Its outcome remains `hold`, which is what policy said. */
  mandateId: string | null
  /** What the organization's own service said, where it was enforced. */
  webhookAnswer: WebhookAnswer | null
  createdAt: string
}

const spendOf = (decision: Decision): StoredSpend => decision.spend as unknown as StoredSpend

/**
 * For a reader who may not see the team: drops the team's rules, and the usage of the organization's limits, which may
 * be the team's own bucket.
 */
function withoutTeam(notes: RuleNote[] | undefined): RuleNote[] | undefined {
  return notes
    ?.filter(({ scope }) => scope !== 'team')
    .map((note) => (note.scope === 'org' ? { ...note, usedUsd: undefined, usedPayments: undefined } : note))
}

function toDecisionView(decision: Decision, spender: Spender): DecisionView {
  const spend = spendOf(decision)
  const detail = decision.detail as unknown as DecisionDetail
  const hidesTeam = spend.teamId !== undefined && !spender.team
  const [micros, totalMicros] = [BigInt(spend.reserveMicros), BigInt(spend.judgeMicros)]
  return {
    ...detail,
    ...spender,
    rules: hidesTeam ? withoutTeam(detail.rules) : detail.rules,
    id: decision.id,
    agentId: decision.agentId,
    keyId: decision.keyId,
    sourceAddress: decision.sourceAddress,
    outcome: decision.outcome,
    reasons: decision.reasons as ReasonCode[],
    policyVersion: decision.policyVersion,
    teamRulesVersion: hidesTeam ? null : decision.teamRulesVersion,
    organizationRulesVersion: decision.organizationRulesVersion,
    method: spend.method,
    money: decision.money,
    amountUsd: micros > 0n ? formatUsd(micros) : null,
    totalUsd: totalMicros > micros ? formatUsd(totalMicros) : null,
    isIncrement: !spend.isNewPayment,
    ...toRailFacts(spend),
    host: spend.host ?? null,
    httpMethod: spend.httpMethod ?? null,
    network: spend.network ?? null,
    payTo: spend.payees[0] ?? null,
    tempo: tempoFactsOfDecision(decision),
    balanceUsd: decision.balanceMicros === null ? null : formatUsd(decision.balanceMicros),
    paymentId: decision.paymentId,
    approvalId: decision.approvalId,
    mandateId: detail.mandateId ?? null,
    webhookAnswer: detail.webhookAnswer ?? null,
    createdAt: decision.createdAt.toISOString(),
  }
}

/** Loads the team and member names of these decisions, and returns the function that turns each into its view. */
export async function readDecisionViewer(
  reader: Reader,
  decisions: Decision[],
): Promise<(decision: Decision) => DecisionView> {
  const spenderOf = await readSpenders(reader, decisions.map(spendOf))
  return (decision) => toDecisionView(decision, spenderOf(spendOf(decision)))
}
