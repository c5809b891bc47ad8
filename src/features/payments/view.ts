import type { NetworkId } from '@/chains/networks'
import type { Method } from '@/core/methods'
import { formatUsd, type MoneyKind } from '@/core/money'
import type { Delivery, Payment, PaymentStatus } from '@/generated/prisma/client'
import { isInDoubt, isOpen, isUnseen } from '@/ledger/payment'
import { isUnknownRefund } from '@/rails/refund/rail'
import type { Reader } from '../agents/agent'
import type { AgentNames } from '../agents/names'
import { readMemberNames } from '../members/names'
import { isoOrNull } from '../procedures/view'
import { readVisibleTeams } from '../teams/visible-teams'
import { type TempoFacts, tempoFactsOfPayment } from './tempo-facts'

interface Named {
  id: string
  name: string
}

/** The team and the person that an agent had when it asked to pay. */
export interface Spender {
  /** Null also where the reader may not see the team. */
  team: Named | null
  member: Named | null
}

interface SpenderIds {
  teamId?: string | null
  memberId?: string | null
}

export type SpenderOf = (ids: SpenderIds) => Spender

export async function readSpenders(reader: Reader, rows: SpenderIds[]): Promise<SpenderOf> {
  const teamIds = rows.map(({ teamId }) => teamId)
  const memberIds = rows.map(({ memberId }) => memberId)
  const [teams, names] = await Promise.all([readVisibleTeams(reader, teamIds), readMemberNames(reader, memberIds)])
  return ({ teamId, memberId }) => {
    const team = teamId ? teams.get(teamId) : undefined
    return {
      team: team ? { id: team.id, name: team.name } : null,
      member: memberId ? { id: memberId, name: names.get(memberId) ?? memberId } : null,
    }
  }
}

/** What only some rails know of a payment. Each is null where its rail does not. */
export interface RailFacts {
  merchantCategory: string | null
  merchantCategoryCode: string | null
  merchantCountry: string | null
  /** The Stripe charge that is refunded. */
  charge: string | null
}

export function toRailFacts(known: Partial<RailFacts> = {}): RailFacts {
  return {
    merchantCategory: known.merchantCategory ?? null,
    merchantCategoryCode: known.merchantCategoryCode ?? null,
    merchantCountry: known.merchantCountry ?? null,
    charge: known.charge ?? null,
  }
}

export interface PaymentView extends Spender, RailFacts {
  id: string
  agentId: string
  agentName: string
  status: PaymentStatus
  delivery: Delivery
  /** A seller was paid, and no answer of the seller's was reported. */
  unanswered: boolean
  /** Nobody can tell whether the money has moved: the chain has not said yet, or Stripe has not shown the refund. */
  inDoubt: boolean
  method: Method
  money: MoneyKind
  amountUsd: string
  /** Of a card payment. */
  capturedUsd: string | null
  /** The part of a card payment that moved without approval. Null where none did. */
  unapprovedUsd: string | null
  /** Whether an admin has yet to mark that part as seen. */
  unseen: boolean
  host: string | null
  /** The URL, the merchant's name, or the charge that is refunded. */
  resource: string
  network: NetworkId | null
  /** An address, a merchant's network id, or a refund's customer. */
  payTo: string | null
  tempo: TempoFacts | null
  /** Set where this is only the network fee of a transaction that reverted: the payment that it was to make. */
  feeOfId: string | null
  walletAddress: string | null
  idempotencyKey: string
  approvalId: string | null
  mandateId: string | null
  replays: number
  httpStatus: number | null
  /** The seller's own words. */
  sellerReason: string | null
  /** The seller's word. Only `transaction` is the chain's. */
  reportedTransaction: string | null
  transaction: string | null
  blockNumber: string | null
  settledAfterRelease: boolean
  /** It failed before Coinbase CDP's signature was handed out. */
  signFailed: boolean
  /** Until when the seller can take the money. */
  validBefore: string | null
  settledAt: string | null
  closedAt: string | null
  createdAt: string
}

function isUnanswered(payment: Payment, now: Date): boolean {
  const isPaidToSeller = payment.status === 'settled' && payment.host !== null && payment.feeOfId === null
  return isPaidToSeller && payment.delivery === 'unknown' && isInDoubt(payment, now)
}

export function toPaymentView(payment: Payment, nameOf: AgentNames, { team, member }: Spender, now: Date): PaymentView {
  const { terms, flags, client } = payment
  const usdOf = (micros?: string): string | null => (micros === undefined ? null : formatUsd(BigInt(micros)))
  return {
    id: payment.id,
    agentId: payment.agentId,
    agentName: nameOf(payment.agentId),
    team,
    member,
    status: payment.status,
    delivery: payment.delivery,
    unanswered: isUnanswered(payment, now),
    inDoubt: payment.reference ? isOpen(payment) && isInDoubt(payment, now) : isUnknownRefund(payment),
    method: payment.method as Method,
    money: payment.money,
    amountUsd: formatUsd(payment.amountMicros),
    capturedUsd: usdOf(terms.capturedMicros),
    unapprovedUsd: usdOf(flags.unapprovedMicros),
    unseen: isUnseen(payment),
    ...toRailFacts(payment.facts),
    host: payment.host,
    resource: payment.resource,
    network: payment.network as NetworkId | null,
    payTo: payment.payTo,
    tempo: tempoFactsOfPayment(payment),
    feeOfId: payment.feeOfId,
    walletAddress: payment.walletAddress,
    idempotencyKey: payment.idempotencyKey,
    approvalId: payment.approvalId,
    mandateId: payment.mandateId,
    replays: client.replays ?? 0,
    httpStatus: client.httpStatus ?? null,
    sellerReason: client.sellerReason ?? null,
    reportedTransaction: client.reportedTransaction ?? null,
    transaction: payment.transaction,
    blockNumber: payment.blockNumber?.toString() ?? null,
    settledAfterRelease: flags.settledAfterRelease ?? false,
    signFailed: payment.keyReleased && terms.signer === 'cdp',
    validBefore: isoOrNull(payment.validBefore),
    settledAt: isoOrNull(payment.settledAt),
    closedAt: isoOrNull(payment.closedAt),
    createdAt: payment.createdAt.toISOString(),
  }
}
