import { z } from 'zod'
import { textSchema } from '@/core/schemas'
import { resolveRefund as resolveInLedger } from '@/rails/refund/progress'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'

const inputSchema = byIdSchema.extend({
  outcome: z.enum(['refunded', 'not_refunded']),
  correct: z.boolean().optional(),
  note: textSchema(500).trim().optional(),
})

export const resolveRefund = adminProcedure.input(inputSchema).mutation(async ({ ctx, input }) => {
  const { id, status } = await ctx.ledger.record(({ books }) => resolveInLedger(books, ctx.actor, input))
  return { id, status }
})
