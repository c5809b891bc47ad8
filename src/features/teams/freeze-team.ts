import type { Actor } from '@/core/audit'
import type { Team } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { requireTeam } from './team'
import { changeTeam } from './view'

export async function setTeamFrozen(
  tx: LedgerTx,
  actor: Actor,
  { id, frozen }: { id: string; frozen: boolean },
): Promise<Team> {
  const team = await requireTeam(tx, id)
  if (frozen === (team.frozenAt !== null)) return team
  tx.audit({ type: frozen ? 'team.frozen' : 'team.unfrozen', actor, subjectId: id, data: { name: team.name } })
  return tx.db.team.update({ where: { id }, data: { frozenAt: frozen ? tx.now : null } })
}

export const freeze = adminProcedure
  .input(byIdSchema)
  .mutation(({ ctx, input }) => changeTeam(ctx, (tx) => setTeamFrozen(tx, ctx.actor, { ...input, frozen: true })))

export const unfreeze = adminProcedure
  .input(byIdSchema)
  .mutation(({ ctx, input }) => changeTeam(ctx, (tx) => setTeamFrozen(tx, ctx.actor, { ...input, frozen: false })))
