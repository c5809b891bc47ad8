import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import { textSchema } from '@/core/schemas'
import type { LedgerTx } from '@/ledger/ledger'
import { freezeUnbound } from '../agents/freeze-unbound'
import { revokeMemberKeys } from '../keys/revoke-key'
import { ownerProcedure, readerProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { requireMember, stepDown } from './member'
import { readMemberKeys } from './member-keys'

/** The `version` of the list of keys that was shown, so that no other key is revoked. */
const shownSchema = z.strictObject({ expectedKeysVersion: textSchema(64).optional() })
const inputSchema = byIdSchema.extend(shownSchema.shape)

/**
 * Revokes the keys that the person may have a copy of. Their agents stay, linked to nobody. Those are frozen, since the
 * person's cap and the rules on them no longer bind.
 */
export async function removeMember(
  tx: LedgerTx,
  actor: Actor,
  { id, expectedKeysVersion }: z.output<typeof inputSchema>,
): Promise<{ id: string; revokedKeyIds: string[] }> {
  const member = await requireMember(tx, id)
  await stepDown(tx, actor, member)
  const keys = await readMemberKeys(tx, member)
  if (expectedKeysVersion !== undefined && expectedKeysVersion !== keys.version)
    throw fault('conflict', 'keys_changed', 'The keys that this would revoke have changed. List them again.')
  await revokeMemberKeys(tx, actor, keys.items)

  const linked = await tx.db.agent.findMany({ where: { organizationId: tx.organizationId, memberId: id } })
  await freezeUnbound(tx, actor, { memberId: id }, 'member_removed')
  await tx.db.member.delete({ where: { id } })
  const { name, email } = member.user
  const data = { name, email, role: member.role, unlinkedAgentIds: linked.map((agent) => agent.id) }
  tx.audit({ type: 'member.removed', actor, subjectId: id, data })
  return { id, revokedKeyIds: keys.items.map((key) => key.id) }
}

export const remove = ownerProcedure
  .input(inputSchema)
  .mutation(({ ctx, input }) => ctx.ledger.change((tx) => removeMember(tx, ctx.actor, input)))

export const leave = readerProcedure
  .input(shownSchema.nullish())
  .mutation(({ ctx, input }) =>
    ctx.ledger.change((tx) => removeMember(tx, ctx.actor, { ...input, id: ctx.caller.member.id })),
  )
