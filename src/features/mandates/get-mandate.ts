import { notFound } from '@/core/errors'
import { readerProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { readMandateView } from './view'

export const get = readerProcedure.input(byIdSchema).query(async ({ ctx, input }) => {
  const mandate = await ctx.db.mandate.findFirst({ where: { id: input.id, organizationId: ctx.organizationId } })
  if (!mandate) throw notFound('mandate')
  return readMandateView(ctx, mandate, await ctx.ledger.now())
})
