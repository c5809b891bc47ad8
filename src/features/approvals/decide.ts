import { z } from 'zod'
import { textSchema } from '@/core/schemas'
import { decideApproval } from '@/ledger/approvals/decide-approval'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { readApprovalViewer } from './view'

export const verdictSchema = byIdSchema.extend({
  decision: z.enum(['approve', 'deny']),
  note: textSchema(500)
    .nullish()
    .transform((note) => note?.trim() || undefined),
})

export const decide = adminProcedure.input(verdictSchema).mutation(({ ctx, input }) =>
  ctx.ledger.record(async (tx) => {
    const approval = await decideApproval(tx.books, input, ctx.actor)
    const toView = await readApprovalViewer({ ...ctx, db: tx.db }, [approval], tx.now)
    return toView(approval)
  }),
)
