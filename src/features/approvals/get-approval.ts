import { notFound } from '@/core/errors'
import { readerProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { readApprovalViewer } from './view'

export const get = readerProcedure.input(byIdSchema).query(async ({ ctx, input }) => {
  const approval = await ctx.db.approval.findFirst({ where: { id: input.id, organizationId: ctx.organizationId } })
  if (!approval) throw notFound('approval')
  const toView = await readApprovalViewer(ctx, [approval], await ctx.ledger.now())
  return toView(approval)
})
