import type { NetworkId } from '@/chains/networks'
import { formatUsd, type MoneyKind } from '@/core/money'
import type { Transfer } from '@/generated/prisma/client'
import type { AgentNames } from '../agents/names'
import { symbolOf } from '../payments/tempo-facts'
import { isoOrNull } from '../procedures/view'

export interface TransferView {
  id: string
  /** Null where agents share the wallet. */
  agentId: string | null
  agentName: string | null
  money: MoneyKind
  amountUsd: string
  network: NetworkId
  /** Its symbol. */
  token: string
  walletAddress: string
  payTo: string
  transaction: string
  blockNumber: string
  spentAt: string
  /** Since when it is marked as expected, and no longer counts as spend. */
  expectedAt: string | null
  createdAt: string
}

export function toTransferView(transfer: Transfer, nameOf: AgentNames): TransferView {
  return {
    id: transfer.id,
    agentId: transfer.agentId,
    agentName: transfer.agentId && nameOf(transfer.agentId),
    money: transfer.money,
    amountUsd: formatUsd(transfer.amountMicros),
    network: transfer.network as NetworkId,
    token: symbolOf(transfer.network, transfer.asset),
    walletAddress: transfer.walletAddress,
    payTo: transfer.payTo,
    transaction: transfer.transaction,
    blockNumber: transfer.blockNumber.toString(),
    spentAt: transfer.spentAt.toISOString(),
    expectedAt: isoOrNull(transfer.expectedAt),
    createdAt: transfer.createdAt.toISOString(),
  }
}
