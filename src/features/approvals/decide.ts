import { z } from 'zod'
import { idSchema, textSchema } from '@/core/schemas'
import { decideApproval, MAX_APPROVALS_PER_GROUP } from '@/ledger/approvals'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { readApprovalViewer } from './view'

export const verdictSchema = byIdSchema.extend({
  decision: z.enum(['approve', 'deny']),
  note: textSchema(500)
    .nullish()
    .transform((note) => note?.trim() || undefined),
})

const inputSchema = verdictSchema.extend({
  /** The other held payments that were shown with this one, and get the same answer. */
  alongWith: z.array(idSchema).max(MAX_APPROVALS_PER_GROUP).optional(),
})

export const decide = adminProcedure.input(inputSchema).mutation(({ ctx, input }) =>
  ctx.ledger.record(async (tx) => {
    const { approval, decidedIds } = await decideApproval(tx.books, input, ctx.actor)
    const toView = await readApprovalViewer({ ...ctx, db: tx.db }, [approval], tx.now)
    return { ...toView(approval), decidedIds }
  }),
)
