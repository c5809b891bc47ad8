import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { ROLES } from '@/core/roles'
import type { LedgerTx } from '@/ledger/ledger'
import { ownerProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { type MemberView, requireMember, stepDown, toMemberView } from './member'

const inputSchema = byIdSchema.extend({ role: z.enum(ROLES) })

export async function changeRole(
  tx: LedgerTx,
  actor: Actor,
  { id, role }: z.output<typeof inputSchema>,
): Promise<MemberView> {
  const member = await requireMember(tx, id)
  if (member.role !== role) {
    await stepDown(tx, actor, member)
    await tx.db.member.update({ where: { id }, data: { role } })
    const { name, email } = member.user
    tx.audit({ type: 'member.role_changed', actor, subjectId: id, data: { name, email, role, was: member.role } })
  }
  return toMemberView({ ...member, role })
}

export const setRole = ownerProcedure
  .input(inputSchema)
  .mutation(({ ctx, input }) => ctx.ledger.record((tx) => changeRole(tx, ctx.actor, input)))
