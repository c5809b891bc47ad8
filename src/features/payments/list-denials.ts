import { z } from 'zod'
import { DENIAL_CODES, REFUSAL_CODES } from '@/core/reasons'
import { idSchema } from '@/core/schemas'
import { MoneyKind, Prisma } from '@/generated/prisma/client'
import { METHODS } from '@/policy/policy'
import { readNamesIn } from '../agents/names'
import { readerProcedure } from '../procedures/builders'
import { newestFirst, pageSchema, periodFields, toPage } from '../procedures/page'
import { readDecisionViewer } from './decision-view'

const inputSchema = pageSchema
  .extend({
    ...periodFields,
    agentId: idSchema.optional(),
    reason: z.enum([...DENIAL_CODES, ...REFUSAL_CODES]).optional(),
    method: z.enum(METHODS).optional(),
    money: z.enum(MoneyKind).optional(),
  })
  .prefault({})

// In SQL, since Postgres picks the partial index of denials only where it sees `outcome` as a literal.
function denialIds(organizationId: string, input: z.output<typeof inputSchema>): Prisma.Sql {
  const { agentId, reason, method, money, from, to, cursor, limit } = input
  const conditions = [
    Prisma.sql`organization_id = ${organizationId} AND outcome = 'deny'`,
    agentId && Prisma.sql`agent_id = ${agentId}`,
    reason && Prisma.sql`${reason} = ANY(reasons)`,
    method && Prisma.sql`spend->>'method' = ${method}`,
    money && Prisma.sql`money = ${money}::money_kind`,
    from && Prisma.sql`created_at >= ${from}`,
    to && Prisma.sql`created_at < ${to}`,
    cursor && Prisma.sql`(created_at, id) < (${cursor.createdAt}, ${cursor.id})`,
  ].filter((condition) => !!condition)
  return Prisma.sql`SELECT id FROM decisions WHERE ${Prisma.join(conditions, ' AND ')}
    ORDER BY created_at DESC, id DESC LIMIT ${limit + 1}`
}

export const listDenials = readerProcedure.input(inputSchema).query(async ({ ctx, input }) => {
  const found = await ctx.db.$queryRaw<{ id: string }[]>(denialIds(ctx.organizationId, input))
  const rows = await ctx.db.decision.findMany(newestFirst(input, { id: { in: found.map(({ id }) => id) } }))
  const { items, nextCursor } = toPage(rows, input)
  const [nameOf, toView] = await Promise.all([readNamesIn(ctx, items), readDecisionViewer(ctx, items)])
  return {
    items: items.map((denial) => ({ ...toView(denial), agentName: nameOf(denial.agentId) })),
    nextCursor,
  }
})
