import { notFound } from '@/core/errors'
import type { Transfer } from '@/generated/prisma/client'
import type { Scope } from '../agents/agent'
import { UNSEEN_SQL } from '../payments/filters'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'

export interface FrozenAgent {
  id: string
  name: string
  /** False while other money that moved without approval is unexplained, from its wallet or on its cards. */
  mayUnfreeze: boolean
}

/** The agents that are frozen because money left this transfer's wallet. A freeze for any other cause is not among them. */
export async function findFrozenAgents({ db, organizationId }: Scope, transfer: Transfer): Promise<FrozenAgent[]> {
  // Only an agent's first transfer freezes it, and that need not be the one that is explained last.
  const agents = await db.$queryRaw<{ id: string; name: string; walletAddress: string | null }[]>`
    SELECT a.id, a.name, a.wallet_address AS "walletAddress" FROM agents a, LATERAL (
      SELECT data->>'transferId' AS transfer_id FROM audit_events
      WHERE organization_id = a.organization_id AND subject_id = a.id AND type = 'agent.frozen'
      ORDER BY sequence DESC LIMIT 1) latest
    JOIN transfers cause ON cause.id = latest.transfer_id
    WHERE a.organization_id = ${organizationId} AND a.frozen_at IS NOT NULL AND a.archived_at IS NULL
      AND cause.wallet_address = ${transfer.walletAddress}
    ORDER BY a.name`
  if (agents.length === 0) return []
  const [transfers, payments] = await Promise.all([
    db.transfer.groupBy({
      by: ['walletAddress'],
      where: { organizationId, expectedAt: null, id: { not: transfer.id } },
    }),
    db.$queryRawUnsafe<{ agentId: string }[]>(
      `SELECT DISTINCT agent_id AS "agentId" FROM payments WHERE organization_id = $1 AND ${UNSEEN_SQL}`,
      organizationId,
    ),
  ])
  const wallets = new Set<string | null>(transfers.map(({ walletAddress }) => walletAddress))
  const cardholders = new Set(payments.map(({ agentId }) => agentId))
  return agents.map(({ id, name, walletAddress }) => ({
    id,
    name,
    mayUnfreeze: !wallets.has(transfer.walletAddress) && !wallets.has(walletAddress) && !cardholders.has(id),
  }))
}

export const frozenAgents = adminProcedure.input(byIdSchema).query(async ({ ctx, input }) => {
  const transfer = await ctx.db.transfer.findFirst({ where: { id: input.id, organizationId: ctx.organizationId } })
  if (!transfer) throw notFound('transfer')
  return { items: await findFrozenAgents(ctx, transfer) }
})
