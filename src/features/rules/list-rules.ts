import { readerProcedure } from '../procedures/builders'
import { newestFirst, pageSchema, toPage } from '../procedures/page'
import { findHolder, holderSchema } from './holder'
import { readRuleViewer } from './view'

const inputSchema = pageSchema.extend({ ...holderSchema.shape, scope: holderSchema.shape.scope.default('org') })

export const list = readerProcedure.input(inputSchema.prefault({})).query(async ({ ctx, input }) => {
  const [holder, now] = await Promise.all([findHolder(ctx, input), ctx.ledger.now()])
  const where = { ...holder, organizationId: ctx.organizationId, NOT: { fromChat: true, expiresAt: { lte: now } } }
  const { items, nextCursor } = toPage(await ctx.db.rule.findMany(newestFirst(input, where)), input)
  return { items: items.map(await readRuleViewer(ctx, items, now)), nextCursor }
})
