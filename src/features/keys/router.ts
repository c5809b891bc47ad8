import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { idSchema, nameSchema } from '@/core/schemas'
import { requireAgent } from '../agents/agent'
import { countLiveMandatesByKey } from '../mandates/counts'
import { adminProcedure, auditorProcedure } from '../procedures/builders'
import { byIdSchema, newestFirst, pageOf, pageSchema, toPage } from '../procedures/page'
import { router } from '../procedures/trpc'
import { createKey, keyViewSchema, revokeKey, toKeyView } from './keys'

export const keysRouter = router({
  list: auditorProcedure
    .input(pageSchema.extend({ agentId: idSchema }))
    .output(pageOf(keyViewSchema.extend({ creatorHasLeft: z.boolean() })))
    .query(async ({ ctx, input }) => {
      const agent = await requireAgent(ctx, input.agentId)
      const { items, nextCursor } = toPage(
        await ctx.db.agentKey.findMany(newestFirst(input, { agentId: agent.id })),
        input,
      )
      const live = await countLiveMandatesByKey(ctx, agent.id, await ctx.ledger.now())
      const views = items.map((key) => toKeyView(key, live.get(key.id) ?? 0))
      const creatorIds = views.flatMap(({ createdBy }) => (createdBy?.type === 'user' ? createdBy.id : []))
      const members = await ctx.db.member.findMany({
        where: { organizationId: ctx.organizationId, userId: { in: creatorIds } },
      })
      const hasLeft = (creator: Actor | null): boolean =>
        creator?.type === 'user' && !members.some(({ userId }) => userId === creator.id)
      return { items: views.map((key) => ({ ...key, creatorHasLeft: hasLeft(key.createdBy) })), nextCursor }
    }),

  create: adminProcedure
    .input(z.strictObject({ agentId: idSchema, name: nameSchema.default('Key') }))
    .output(keyViewSchema.extend({ key: z.string() }))
    .mutation(({ ctx, input }) => ctx.ledger.change((tx) => createKey(tx, ctx.actor, input))),

  revoke: adminProcedure
    .input(byIdSchema.extend({ cancelApprovals: z.boolean().optional() }))
    .output(keyViewSchema.extend({ cancelledApprovals: z.number(), cancelledMandates: z.number() }))
    .mutation(({ ctx, input }) => ctx.ledger.change((tx) => revokeKey(tx, ctx.actor, input))),
})
