import { formatUsd } from '@/core/money'
import type { MoneyKind, NetworkId } from '@/core/networks'
import type { Delivery, Payment, PaymentStatus } from '@/generated/prisma/client'
import { isInDoubt, isOpen } from '@/ledger/payment-state'
import type { Method } from '@/policy/policy'
import type { AgentNames } from '../agents/names'
import { isoOrNull } from '../procedures/view'
import type { Spender } from './spender'

export interface PaymentView extends Spender {
  id: string
  agentId: string
  agentName: string
  status: PaymentStatus
  delivery: Delivery
  /** The agent cannot tell whether the seller has taken the money, and the chain has not said yet. */
  inDoubt: boolean
  method: Method
  money: MoneyKind
  amountUsd: string
  host: string
  resource: string
  network: NetworkId
  payTo: string
  walletAddress: string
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
  /** Until when the seller can take the money. */
  validBefore: string
  settledAt: string | null
  closedAt: string | null
  createdAt: string
}

export function toPaymentView(payment: Payment, nameOf: AgentNames, { team, member }: Spender, now: Date): PaymentView {
  return {
    id: payment.id,
    agentId: payment.agentId,
    agentName: nameOf(payment.agentId),
    team,
    member,
    status: payment.status,
    delivery: payment.delivery,
    inDoubt: isOpen(payment) && isInDoubt(payment, now),
    method: payment.method as Method,
    money: payment.money,
    amountUsd: formatUsd(payment.amountMicros),
    host: payment.host,
    resource: payment.resource,
    network: payment.network as NetworkId,
    payTo: payment.payTo,
    walletAddress: payment.walletAddress,
    idempotencyKey: payment.idempotencyKey,
    approvalId: payment.approvalId,
    mandateId: payment.mandateId,
    replays: payment.replays,
    httpStatus: payment.httpStatus,
    sellerReason: payment.sellerReason,
    reportedTransaction: payment.reportedTransaction,
    transaction: payment.transaction,
    blockNumber: payment.blockNumber?.toString() ?? null,
    settledAfterRelease: payment.settledAfterRelease,
    validBefore: payment.validBefore.toISOString(),
    settledAt: isoOrNull(payment.settledAt),
    closedAt: isoOrNull(payment.closedAt),
    createdAt: payment.createdAt.toISOString(),
  }
}
