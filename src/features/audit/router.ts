import { z } from 'zod'
import { AUDIT_TYPES } from '@/core/audit'
import { idSchema } from '@/core/schemas'
import type { Scope } from '../agents/agent'
import { readNamesIn } from '../agents/names'
import { entitlementsOf } from '../plans/entitlements'
import { auditorProcedure } from '../procedures/builders'
import { BAD_CURSOR, limitSchema, pageOf, periodFields, toPageBy } from '../procedures/page'
import { router } from '../procedures/trpc'
import { eventViewSchema, toEventView } from './view'

const typeSchema = z.enum(AUDIT_TYPES)

const inputSchema = z
  .strictObject({
    ...periodFields,
    limit: limitSchema,
    cursor: z
      .string()
      .regex(/^\d{1,18}$/, BAD_CURSOR)
      .transform(BigInt)
      .nullish(),
    type: z
      .union([typeSchema, z.array(typeSchema).max(AUDIT_TYPES.length)], 'must be a type of event, or a list of them')
      .optional(),
    agentId: idSchema.optional(),
    subjectId: idSchema.optional(),
  })
  .prefault({})

/**
 * The sequence of the first event at or after a time, or one past the last.
 * Events are numbered in time order, so a binary search does without an index that every payment would have to write.
 */
async function sequenceAt({ db, organizationId }: Scope, time: Date): Promise<bigint> {
  const { auditSequence } = await db.ledger.findUniqueOrThrow({ where: { organizationId } })
  let [low, high] = [1n, auditSequence + 1n]
  while (low < high) {
    const sequence = (low + high) / 2n
    const { createdAt } = await db.auditEvent.findUniqueOrThrow({
      where: { organizationId_sequence: { organizationId, sequence } },
      select: { createdAt: true },
    })
    if (createdAt < time) low = sequence + 1n
    else high = sequence
  }
  return low
}

export const auditRouter = router({
  list: auditorProcedure
    .input(inputSchema)
    .output(pageOf(eventViewSchema))
    .query(async ({ ctx, input }) => {
      const { type, agentId, subjectId, to, cursor } = input
      const { auditFrom } = await entitlementsOf(ctx.services, ctx.organizationId)
      const from = auditFrom && !(input.from && input.from > auditFrom) ? auditFrom : input.from
      const [first, end] = await Promise.all([from && sequenceAt(ctx, from), to && sequenceAt(ctx, to)])
      const rows = await ctx.db.auditEvent.findMany({
        where: {
          organizationId: ctx.organizationId,
          type: Array.isArray(type) ? { in: type } : type,
          agentId,
          subjectId,
          AND: [{ sequence: { gte: first, lt: end } }, { sequence: { lt: cursor ?? undefined } }],
        },
        orderBy: { sequence: 'desc' },
        take: input.limit + 1,
      })
      const { items, nextCursor } = toPageBy(rows, input, ({ sequence }) => sequence.toString())
      const nameOf = await readNamesIn(ctx, items)
      return { items: items.map((event) => toEventView(event, nameOf, ctx)), nextCursor }
    }),
})
