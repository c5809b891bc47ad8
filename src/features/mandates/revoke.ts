import { revokeMandate } from '@/ledger/mandates'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { readMandateView } from './view'

export const revoke = adminProcedure.input(byIdSchema).mutation(({ ctx, input }) =>
  // Under the lock, so that no payment can use the mandate after this returns.
  ctx.ledger.change(async (tx) => readMandateView(tx, await revokeMandate(tx.books, input.id, ctx.actor), tx.now)),
)
