import type { Actor } from '@/core/audit'
import { nameSchema } from '@/core/schemas'
import type { Team } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { adminProcedure } from '../procedures/builders'
import { changesBetween } from '../procedures/changes'
import { byIdSchema } from '../procedures/page'
import { requireFreeTeamName, requireTeam } from './team'
import { changeTeam } from './view'

async function renameTeam(tx: LedgerTx, actor: Actor, { id, name }: { id: string; name: string }): Promise<Team> {
  const before = await requireTeam(tx, id)
  if (before.name === name) return before
  await requireFreeTeamName(tx, name)
  const team = await tx.db.team.update({ where: { id }, data: { name } })
  tx.audit({ type: 'team.updated', actor, subjectId: id, data: { name, changes: changesBetween(before, team) } })
  return team
}

export const rename = adminProcedure
  .input(byIdSchema.extend({ name: nameSchema }))
  .mutation(({ ctx, input }) => changeTeam(ctx, (tx) => renameTeam(tx, ctx.actor, input)))
