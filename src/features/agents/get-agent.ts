import { type NetworkId, NETWORKS } from '@/chains/networks'
import { formatUsd } from '@/core/money'
import type { Agent, Wallet } from '@/generated/prisma/client'
import { networksOf } from '@/rails/policy'
import { readerProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { isoOrNull } from '../procedures/view'
import { type Reader, requireAgent } from './agent'
import { type AgentView, readAgentView } from './view'

export interface WalletView {
  network: NetworkId
  address: string
  /** Null until the indexer has read it. */
  balanceUsd: string | null
  /** What the balance is made of, on a network with several tokens. */
  tokens: { symbol: string; balanceUsd: string }[]
  balanceAt: string | null
}

export interface AgentDetailView extends AgentView {
  /** Its address, on each network that it may pay on. */
  wallets: WalletView[]
  /** The names of the other agents that have its wallet. */
  walletSharedWith: string[]
  liveKeyCount: number
  /** Whether a key that still works has been used. */
  isConnected: boolean
  /** When any of its keys was last used. */
  lastSeenAt: string | null
}

function toWalletView({ network, address, balanceMicros, assetBalances, balanceAt }: Wallet): WalletView {
  const balanceUsd = balanceMicros === null ? null : formatUsd(balanceMicros)
  const byToken = (assetBalances ?? {}) as Record<string, string>
  const tokens = NETWORKS[network as NetworkId].tokens.flatMap((token) => {
    const micros = byToken[token.address]
    return micros === undefined ? [] : { symbol: token.symbol, balanceUsd: formatUsd(BigInt(micros)) }
  })
  return { network: network as NetworkId, address, balanceUsd, tokens, balanceAt: isoOrNull(balanceAt) }
}

export async function readAgentDetail(reader: Reader, agent: Agent, now: Date): Promise<AgentDetailView> {
  const { db, organizationId } = reader
  const view = await readAgentView(reader, agent, now)
  const { walletAddress: address } = agent
  const network = { in: networksOf(view.policy) }
  const [wallets, sharers, keys, usedKeys] = await Promise.all([
    address ? db.wallet.findMany({ where: { organizationId, address, network }, orderBy: { network: 'asc' } }) : [],
    address
      ? db.agent.findMany({
          where: { organizationId, walletAddress: address, archivedAt: null, id: { not: agent.id } },
          select: { name: true },
          orderBy: { name: 'asc' },
        })
      : [],
    db.agentKey.aggregate({
      where: { agentId: agent.id },
      _count: { _all: true, revokedAt: true },
      _max: { lastUsedAt: true },
    }),
    db.agentKey.count({ where: { agentId: agent.id, revokedAt: null, lastUsedAt: { not: null } } }),
  ])
  return {
    ...view,
    wallets: wallets.map(toWalletView),
    walletSharedWith: sharers.map(({ name }) => name),
    liveKeyCount: keys._count._all - keys._count.revokedAt,
    isConnected: usedKeys > 0,
    lastSeenAt: isoOrNull(keys._max.lastUsedAt),
  }
}

export const get = readerProcedure
  .input(byIdSchema)
  .query(async ({ ctx, input }) => readAgentDetail(ctx, await requireAgent(ctx, input.id), await ctx.ledger.now()))
