import type { Actor } from '@/core/audit'
import { notFound } from '@/core/errors'
import type { LedgerTx } from '@/ledger/ledger'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'

/** The next payment to it is held as one to a new payee. */
export async function removeKnownPayee(tx: LedgerTx, actor: Actor, { id }: { id: string }): Promise<{ id: string }> {
  const payee = await tx.db.knownPayee.findFirst({ where: { id, organizationId: tx.organizationId } })
  if (!payee) throw notFound('payee')
  await tx.db.knownPayee.delete({ where: { id } })
  const { host, network, address } = payee
  tx.audit({ type: 'payee.removed', actor, subjectId: id, data: { host, network, address } })
  return { id }
}

export const removeKnown = adminProcedure
  .input(byIdSchema)
  .mutation(({ ctx, input }) => ctx.ledger.change((tx) => removeKnownPayee(tx, ctx.actor, input)))
