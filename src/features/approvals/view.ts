import type { NetworkId } from '@/chains/networks'
import type { Actor } from '@/core/audit'
import type { Method } from '@/core/methods'
import { formatUsd, type MoneyKind } from '@/core/money'
import type { HoldCode } from '@/core/reasons'
import type { Approval, ApprovalStatus } from '@/generated/prisma/client'
import { approvalStatusAt } from '@/ledger/approvals'
import type { RefundNote, RuleNote } from '@/ledger/authorize/decisions'
import type { WebhookAnswer } from '@/policy/decision'
import type { Reader } from '../agents/agent'
import { readNamesIn } from '../agents/names'
import { type DecisionView, readDecisionViewer } from '../payments/decision-view'
import type { TempoFacts } from '../payments/tempo-facts'
import { type RailFacts, type Spender, toRailFacts } from '../payments/view'
import { isoOrNull } from '../procedures/view'

export interface ApprovalView extends Spender, RailFacts {
  id: string
  agentId: string
  agentName: string
  status: ApprovalStatus
  /** The first of its holds. */
  reason: HoldCode
  holds: HoldCode[]
  /** Each rule that had something to say, and the versions that it was held under. */
  rules: RuleNote[]
  policyVersion: number | null
  teamRulesVersion: number | null
  organizationRulesVersion: number | null
  /** Shared by payments that are held only for the same new payee. The dashboard decides them together. */
  place: string
  method: Method
  money: MoneyKind
  amountUsd: string
  /** What the threshold judged, where that is more: a card's total with this increment, or a charge's refunds. */
  totalUsd: string | null
  isIncrement: boolean
  refund: RefundNote | null
  host: string | null
  /** The URL, the merchant's name, or the charge that is refunded. */
  resource: string
  httpMethod: string | null
  network: NetworkId | null
  payTo: string | null
  /** The payee that was approved for this purchase, before its seller named another. */
  approvedPayTo: string | null
  tempo: TempoFacts | null
  thresholdUsd: string | null
  /** Declared by the agent, and unverified. */
  context: Record<string, string>
  /** The seller's own words. */
  sellerText: string | null
  webhookAnswer: WebhookAnswer | null
  decidedBy: Actor | null
  decidedAt: string | null
  note: string | null
  /** The payment, once the agent has made it. */
  paymentId: string | null
  createdAt: string
  expiresAt: string
}

function toApprovalView(approval: Approval, agentName: string, now: Date, held?: DecisionView): ApprovalView {
  return {
    id: approval.id,
    agentId: approval.agentId,
    agentName,
    team: held?.team ?? null,
    member: held?.member ?? null,
    status: approvalStatusAt(approval, now),
    reason: approval.holds[0] as HoldCode,
    holds: approval.holds as HoldCode[],
    rules: held?.rules ?? [],
    policyVersion: held?.policyVersion ?? null,
    teamRulesVersion: held?.teamRulesVersion ?? null,
    organizationRulesVersion: held?.organizationRulesVersion ?? null,
    place: approval.groupKey,
    method: approval.method as Method,
    money: approval.money,
    amountUsd: formatUsd(approval.amountMicros),
    totalUsd: held?.totalUsd ?? null,
    isIncrement: held?.isIncrement ?? false,
    refund: held?.refund ?? null,
    ...toRailFacts(held),
    host: approval.host,
    resource: approval.resource,
    httpMethod: held?.httpMethod ?? null,
    network: approval.network as NetworkId | null,
    payTo: approval.payTo,
    approvedPayTo: approval.approvedPayTo,
    tempo: held?.tempo ?? null,
    thresholdUsd: held?.thresholdUsd ?? null,
    context: held?.context ?? {},
    sellerText: held?.sellerText ?? null,
    webhookAnswer: held?.webhookAnswer ?? null,
    decidedBy: approval.decidedBy as Actor | null,
    decidedAt: isoOrNull(approval.decidedAt),
    note: approval.note,
    paymentId: approval.paymentId,
    createdAt: approval.createdAt.toISOString(),
    expiresAt: approval.expiresAt.toISOString(),
  }
}

/** Loads the names and decisions of these approvals, and returns the function that turns each into its view. */
export async function readApprovalViewer(
  reader: Reader,
  approvals: Approval[],
  now: Date,
): Promise<(approval: Approval) => ApprovalView> {
  const [decisions, nameOf] = await Promise.all([
    reader.db.decision.findMany({ where: { id: { in: approvals.map(({ decisionId }) => decisionId) } } }),
    readNamesIn(reader, approvals),
  ])
  const toDecisionView = await readDecisionViewer(reader, decisions)
  const held = new Map(decisions.map((decision) => [decision.id, toDecisionView(decision)]))
  return (approval) => toApprovalView(approval, nameOf(approval.agentId), now, held.get(approval.decisionId))
}
