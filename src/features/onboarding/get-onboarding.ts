import { z } from 'zod'
import { idSchema } from '@/core/schemas'
import type { Agent } from '@/generated/prisma/client'
import { networksOf, paysFromWallet, policySchema } from '@/rails/policy'
import { requireAgent, type Scope } from '../agents/agent'
import { type AgentDetailView, readAgentDetail } from '../agents/get-agent'
import { type ChainHealth, readChainHealth } from '../overview/chain-health'
import { readerProcedure } from '../procedures/builders'
import { type Attempt, readLastAttempt } from './last-attempt'

/** How far an agent is from its first payment. None of it is stored for the guide, so it cannot fall out of step. */
export interface OnboardingView {
  agent: AgentDetailView | null
  lastAttempt: Attempt | null
  /** The first that the chain confirmed. */
  firstPaymentId: string | null
  chains: ChainHealth[]
}

async function findNewestWalletAgent({ db, organizationId }: Scope): Promise<Agent | undefined> {
  const agents = await db.agent.findMany({
    where: { organizationId, archivedAt: null },
    orderBy: { createdAt: 'desc' },
  })
  return agents.find(({ policy }) => paysFromWallet(policySchema.parse(policy).methods))
}

const inputSchema = z.strictObject({ agentId: idSchema.optional() }).prefault({})

export const get = readerProcedure.input(inputSchema).query(async ({ ctx, input }): Promise<OnboardingView> => {
  const agent = input.agentId ? await requireAgent(ctx, input.agentId) : await findNewestWalletAgent(ctx)
  if (!agent) return { agent: null, lastAttempt: null, firstPaymentId: null, chains: [] }
  const now = await ctx.ledger.now()
  const [detail, lastAttempt, firstPayment, chains] = await Promise.all([
    readAgentDetail(ctx, agent, now),
    readLastAttempt(ctx, agent.id),
    ctx.db.payment.findFirst({
      where: { agentId: agent.id, status: 'settled', host: { not: null }, feeOfId: null },
      orderBy: { createdAt: 'asc' },
      select: { id: true },
    }),
    readChainHealth(ctx, now),
  ])
  const networks = networksOf(detail.policy)
  return {
    agent: detail,
    lastAttempt,
    firstPaymentId: firstPayment?.id ?? null,
    chains: chains.filter(({ network }) => networks.includes(network)),
  }
})
