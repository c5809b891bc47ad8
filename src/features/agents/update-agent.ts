import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { idSchema, nameSchema } from '@/core/schemas'
import type { Agent } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { requireMember } from '../members/member'
import { adminProcedure } from '../procedures/builders'
import { changesBetween } from '../procedures/changes'
import { setAgentTeam } from '../teams/team-agents'
import { requireFreeName, requireUnarchivedAgent } from './agent'
import { changeAgent } from './change-agent'

const inputSchema = z.strictObject({
  id: idSchema,
  name: nameSchema.optional(),
  /** Null takes it out of its team. */
  teamId: idSchema.nullish(),
  /** Null ends the link. */
  memberId: idSchema.nullish(),
  freezeOnOutOfPolicy: z.boolean().optional(),
})

export async function updateAgent(
  tx: LedgerTx,
  actor: Actor,
  { id, teamId, ...data }: z.output<typeof inputSchema>,
): Promise<Agent> {
  const before = await requireUnarchivedAgent(tx, id)
  if (data.name && data.name !== before.name) await requireFreeName(tx, data.name)
  if (data.memberId) await requireMember(tx, data.memberId)
  const agent = await tx.db.agent.update({ where: { id }, data })
  const changes = changesBetween(before, agent)
  if (changes.length > 0) tx.audit({ type: 'agent.updated', actor, agentId: id, subjectId: id, data: { changes } })
  return teamId === undefined ? agent : setAgentTeam(tx, actor, { agentId: id, teamId })
}

export const update = adminProcedure
  .input(inputSchema)
  .mutation(({ ctx, input }) => changeAgent(ctx, (tx) => updateAgent(tx, ctx.actor, input)))
