import type { Actor } from '@/core/audit'
import { idSchema } from '@/core/schemas'
import type { Agent, Team } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { requireAgent, requireUnarchivedAgent } from '../agents/agent'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { requireTeam } from './team'
import { changeTeam } from './view'

export function auditMove(
  tx: LedgerTx,
  actor: Actor,
  type: 'team.agent_assigned' | 'team.agent_removed',
  team: Team,
  agentId: string,
): void {
  tx.audit({ type, actor, agentId, subjectId: team.id, data: { name: team.name } })
}

/** Moves an agent into a team, or with null out of its own. What it has paid stays with the team that it had then. */
export async function setAgentTeam(
  tx: LedgerTx,
  actor: Actor,
  { agentId, teamId }: { agentId: string; teamId: string | null },
): Promise<Agent> {
  const agent = await requireUnarchivedAgent(tx, agentId)
  if (agent.teamId === teamId) return agent
  if (agent.teamId) auditMove(tx, actor, 'team.agent_removed', await requireTeam(tx, agent.teamId), agentId)
  if (teamId) auditMove(tx, actor, 'team.agent_assigned', await requireTeam(tx, teamId), agentId)
  return tx.db.agent.update({ where: { id: agentId }, data: { teamId } })
}

const inputSchema = byIdSchema.extend({ agentId: idSchema })

export const assignAgent = adminProcedure.input(inputSchema).mutation(({ ctx, input: { id, agentId } }) =>
  changeTeam(ctx, async (tx) => {
    await setAgentTeam(tx, ctx.actor, { agentId, teamId: id })
    return requireTeam(tx, id)
  }),
)

export const removeAgent = adminProcedure.input(inputSchema).mutation(({ ctx, input: { id, agentId } }) =>
  changeTeam(ctx, async (tx) => {
    // One that has moved on meanwhile stays under its new team's limits.
    if ((await requireAgent(tx, agentId)).teamId === id) await setAgentTeam(tx, ctx.actor, { agentId, teamId: null })
    return requireTeam(tx, id)
  }),
)
