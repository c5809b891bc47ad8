import type { Actor } from '@/core/audit'
import { usdSchema } from '@/core/schemas'
import type { LedgerTx } from '@/ledger/ledger'
import { adminProcedure } from '../procedures/builders'
import { changesBetween } from '../procedures/changes'
import { byIdSchema } from '../procedures/page'
import { type MemberView, requireMember, toMemberView } from './member'

/** Without a cap, the agents that are linked to the person pay nothing. */
export async function setMemberCap(
  tx: LedgerTx,
  actor: Actor,
  { id, dailyCapMicros }: { id: string; dailyCapMicros: bigint | null },
): Promise<MemberView> {
  const member = await requireMember(tx, id)
  const view = toMemberView({ ...member, dailyCapMicros })
  if (member.dailyCapMicros === dailyCapMicros) return view
  await tx.db.member.update({ where: { id }, data: { dailyCapMicros } })
  const { name, email } = view
  const changes = changesBetween(toMemberView(member), view)
  tx.audit({ type: 'member.cap_changed', actor, subjectId: id, data: { name, email, changes } })
  return view
}

export const setCap = adminProcedure
  .input(byIdSchema.extend({ dailyCapUsd: usdSchema.nullable() }))
  .mutation(({ ctx, input }) =>
    ctx.ledger.change((tx) => setMemberCap(tx, ctx.actor, { id: input.id, dailyCapMicros: input.dailyCapUsd })),
  )
