import type { Agent } from '@/generated/prisma/client'
import type { Caller } from '@/ledger/command'
import type { Queries } from '@/platform/database'
import { type Policy, policySchema } from '@/policy/policy'

export async function readAgent(
  db: Queries,
  { agentId }: Caller,
): Promise<Omit<Agent, 'policy'> & { policy: Policy; frozen: boolean }> {
  const { organization, ...agent } = await db.agent.findUniqueOrThrow({
    where: { id: agentId },
    include: { organization: true },
  })
  const frozen = (agent.frozenAt ?? agent.archivedAt ?? organization.frozenAt) !== null
  return { ...agent, policy: policySchema.parse(agent.policy), frozen }
}
