import { markPaymentSeen } from '@/ledger/out-of-policy'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'

export const markSeen = adminProcedure.input(byIdSchema).mutation(async ({ ctx, input: { id } }) => {
  await ctx.ledger.record(({ books }) => markPaymentSeen(books, ctx.actor, id))
  return { id }
})
