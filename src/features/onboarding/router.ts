import { z } from 'zod'
import { idSchema } from '@/core/schemas'
import type { Agent } from '@/generated/prisma/client'
import { networksOf, paysFromWallet, policySchema } from '@/rails/policy'
import { requireAgent, type Scope } from '../agents/agent'
import { agentDetailViewSchema, readAgentDetail } from '../agents/view'
import { chainHealthSchema, readChainHealth } from '../overview/chain-health'
import { findDenialIds } from '../payments/find-payments'
import { readerProcedure } from '../procedures/builders'
import { router } from '../procedures/trpc'

/** An attempt to pay, identified by the record that it left. */
const attemptSchema = z.object({ kind: z.enum(['payment', 'approval', 'denial']), id: z.string() })
export type Attempt = z.infer<typeof attemptSchema>

async function readLastAttempt(scope: Scope, agentId: string): Promise<Attempt | null> {
  const { db, organizationId } = scope
  const select = { id: true, createdAt: true }
  const newest = { where: { organizationId, agentId }, orderBy: { createdAt: 'desc' }, select } as const
  const [denialId] = await findDenialIds(scope, { agentId, limit: 1 })
  const [payment, approval, denial] = await Promise.all([
    db.payment.findFirst(newest),
    db.approval.findFirst(newest),
    denialId ? db.decision.findUnique({ where: { id: denialId }, select }) : null,
  ])
  const [last] = [
    payment && { kind: 'payment' as const, ...payment },
    approval && { kind: 'approval' as const, ...approval },
    denial && { kind: 'denial' as const, ...denial },
  ]
    .filter((attempt) => attempt !== null)
    .sort((one, other) => other.createdAt.getTime() - one.createdAt.getTime())
  return last ? { kind: last.kind, id: last.id } : null
}

/** How far an agent is from its first payment. It is computed on each read, so it cannot go out of date. */
const onboardingViewSchema = z.object({
  agent: agentDetailViewSchema.nullable(),
  lastAttempt: attemptSchema.nullable(),
  /** The agent's first payment that the chain confirmed. */
  firstPaymentId: z.string().nullable(),
  chains: z.array(chainHealthSchema),
})
export type OnboardingView = z.infer<typeof onboardingViewSchema>

async function findNewestWalletAgent({ db, organizationId }: Scope): Promise<Agent | undefined> {
  const agents = await db.agent.findMany({
    where: { organizationId, archivedAt: null },
    orderBy: { createdAt: 'desc' },
  })
  return agents.find(({ policy }) => paysFromWallet(policySchema.parse(policy).methods))
}

export const onboardingRouter = router({
  get: readerProcedure
    .input(z.strictObject({ agentId: idSchema.optional() }).prefault({}))
    .output(onboardingViewSchema)
    .query(async ({ ctx, input }): Promise<OnboardingView> => {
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
    }),
})
