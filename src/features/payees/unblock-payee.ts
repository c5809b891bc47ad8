import { z } from 'zod'
import { payeeIdSchema } from '@/chains/addresses'
import type { Actor } from '@/core/audit'
import { notFound } from '@/core/errors'
import type { LedgerTx } from '@/ledger/ledger'
import { adminProcedure } from '../procedures/builders'

const inputSchema = z.strictObject({ address: payeeIdSchema })
type Blocked = z.output<typeof inputSchema>

export async function unblockPayee(tx: LedgerTx, actor: Actor, { address }: Blocked): Promise<Blocked> {
  const { count } = await tx.db.blockedPayee.deleteMany({ where: { organizationId: tx.organizationId, address } })
  if (count === 0) throw notFound('blocked payee')
  tx.audit({ type: 'payee.unblocked', actor, data: { address } })
  return { address }
}

export const unblock = adminProcedure
  .input(inputSchema)
  .mutation(({ ctx, input }) => ctx.ledger.change((tx) => unblockPayee(tx, ctx.actor, input)))
