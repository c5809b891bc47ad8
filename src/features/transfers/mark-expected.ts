import { markTransferExpected } from '@/ledger/transfers'
import { readNamesIn } from '../agents/names'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { toTransferView } from './view'

export const markExpected = adminProcedure.input(byIdSchema).mutation(async ({ ctx, input }) => {
  const transfer = await ctx.ledger.record((tx) => markTransferExpected(tx, ctx.actor, input.id))
  return toTransferView(transfer, await readNamesIn(ctx, [transfer]))
})
