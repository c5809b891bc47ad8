import { decideMandate } from '@/ledger/mandates'
import { verdictSchema } from '../approvals/decide'
import { adminProcedure } from '../procedures/builders'
import { readMandateView } from './view'

export const decide = adminProcedure
  .input(verdictSchema)
  .mutation(({ ctx, input }) =>
    ctx.ledger.change(async (tx) => readMandateView(tx, await decideMandate(tx, input, ctx.actor), tx.now)),
  )
