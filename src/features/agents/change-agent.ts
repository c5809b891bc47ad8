import type { Agent } from '@/generated/prisma/client'
import type { Work } from '@/ledger/ledger'
import type { Tenant } from '../procedures/tenant'
import type { Scope } from './agent'
import { type AgentView, readAgentView } from './view'

/** Changes an agent under the lock, and reads its figures once the lock is free again. */
export async function changeAgent(ctx: Tenant & Scope, work: Work<Agent>): Promise<AgentView> {
  const { agent, now } = await ctx.ledger.change(async (tx) => ({ agent: await work(tx), now: tx.now }))
  return readAgentView(ctx, agent, now)
}
