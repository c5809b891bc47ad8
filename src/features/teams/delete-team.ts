import type { Actor } from '@/core/audit'
import type { LedgerTx } from '@/ledger/ledger'
import { freezeUnbound } from '../agents/freeze-unbound'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { dropRule } from '../rules/change-rules'
import { newRuleSetVersion } from '../rules/versions'
import { requireTeam } from './team'
import { auditMove } from './team-agents'

/** Final. Its payments, audit events and rule versions stay, and so does its row, which names it in them. */
export async function deleteTeam(tx: LedgerTx, actor: Actor, { id }: { id: string }): Promise<{ id: string }> {
  const { db, organizationId } = tx
  const team = await requireTeam(tx, id)
  // Tidying up must not end a freeze.
  if (team.frozenAt) await freezeUnbound(tx, actor, { teamId: id }, 'team_deleted')
  const agents = await db.agent.updateManyAndReturn({
    where: { organizationId, teamId: id },
    data: { teamId: null },
    select: { id: true },
  })
  for (const agent of agents) auditMove(tx, actor, 'team.agent_removed', team, agent.id)

  const members = await db.teamMember.findMany({ where: { teamId: id } })
  await db.teamMember.deleteMany({ where: { teamId: id } })
  const rules = await db.rule.findMany({ where: { scopeId: id } })
  for (const rule of rules) await dropRule(tx, actor, rule, 'team_deleted')
  if (rules.length > 0) await newRuleSetVersion(tx, actor, { scope: 'team', scopeId: id })

  await db.team.update({ where: { id }, data: { deletedAt: tx.now } })
  const data = { name: team.name, memberIds: members.map(({ memberId }) => memberId) }
  tx.audit({ type: 'team.deleted', actor, subjectId: id, data })
  return { id }
}

export const remove = adminProcedure
  .input(byIdSchema)
  .mutation(({ ctx, input }) => ctx.ledger.change((tx) => deleteTeam(tx, ctx.actor, input)))
