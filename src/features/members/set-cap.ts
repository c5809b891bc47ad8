import type { Actor } from '@/core/audit'
import { formatUsdIfSet } from '@/core/money'
import { usdSchema } from '@/core/schemas'
import type { LedgerTx } from '@/ledger/transaction'
import { adminProcedure } from '../procedures/builders'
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
  const { name, email, dailyCapUsd } = view
  const was = formatUsdIfSet(member.dailyCapMicros) ?? null
  tx.audit({ type: 'member.cap_changed', actor, subjectId: id, data: { name, email, dailyCapUsd, was } })
  return view
}

export const setCap = adminProcedure
  .input(byIdSchema.extend({ dailyCapUsd: usdSchema.nullable() }))
  .mutation(({ ctx, input }) =>
    ctx.ledger.change((tx) => setMemberCap(tx, ctx.actor, { id: input.id, dailyCapMicros: input.dailyCapUsd })),
  )
