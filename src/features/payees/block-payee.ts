import { z } from 'zod'
import { payeeIdSchema } from '@/chains/addresses'
import type { Actor } from '@/core/audit'
import type { LedgerTx } from '@/ledger/ledger'
import { adminProcedure } from '../procedures/builders'

/** Each as `payeeIdSchema` gives it: an address in lower case, and an id of Stripe's in its own case. */
export async function blockPayees(tx: LedgerTx, actor: Actor, { addresses }: { addresses: string[] }): Promise<void> {
  const { organizationId, now } = tx
  const added = await tx.db.blockedPayee.createManyAndReturn({
    data: addresses.map((address) => ({ organizationId, address, createdAt: now })),
    skipDuplicates: true,
  })
  for (const { address } of added) tx.audit({ type: 'payee.blocked', actor, data: { address } })
}

export const block = adminProcedure
  .input(z.strictObject({ address: payeeIdSchema }))
  .mutation(async ({ ctx, input }) => {
    await ctx.ledger.change((tx) => blockPayees(tx, ctx.actor, { addresses: [input.address] }))
    return input
  })
