import { z } from 'zod'
import { METHODS } from '@/core/methods'
import { DENIAL_CODES, PAYMENT_ERROR_CODES } from '@/core/reasons'
import { idSchema } from '@/core/schemas'
import { MoneyKind, Prisma } from '@/generated/prisma/client'
import type { Scope } from '../agents/agent'
import { readNamesIn } from '../agents/names'
import { readerProcedure } from '../procedures/builders'
import { newestFirst, pageSchema, periodFields, toPage } from '../procedures/page'
import { readDecisionViewer } from './decision-view'

const inputSchema = pageSchema
  .extend({
    ...periodFields,
    agentId: idSchema.optional(),
    reason: z.enum([...DENIAL_CODES, ...PAYMENT_ERROR_CODES]).optional(),
    method: z.enum(METHODS).optional(),
    money: z.enum(MoneyKind).optional(),
  })
  .prefault({})

type Input = z.output<typeof inputSchema>

const FEW_DENIALS = 2000

// In SQL, since Postgres picks the partial index of denials only where it sees `outcome` as a literal.
function denialIds(organizationId: string, input: Input, among?: string[]): Prisma.Sql {
  const { agentId, reason, method, money, from, to, cursor, limit } = input
  const conditions = [
    Prisma.sql`organization_id = ${organizationId} AND outcome = 'deny'`,
    among && Prisma.sql`id = ANY(${among}::text[])`,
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

export async function findDenialIds({ db, organizationId }: Scope, input: Input): Promise<string[]> {
  const find = async (wanted: Input, among?: string[]): Promise<string[]> =>
    (await db.$queryRaw<{ id: string }[]>(denialIds(organizationId, wanted, among))).map(({ id }) => id)
  if (!input.reason || !input.method) return find(input)
  // Beside a method, Postgres reads each denial's reasons from its row. So a rare reason is first looked for alone.
  const withReason = await find({ ...input, method: undefined, limit: FEW_DENIALS })
  return find(input, withReason.length > FEW_DENIALS ? undefined : withReason)
}

export const listDenials = readerProcedure.input(inputSchema).query(async ({ ctx, input }) => {
  const rows = await ctx.db.decision.findMany(newestFirst(input, { id: { in: await findDenialIds(ctx, input) } }))
  const { items, nextCursor } = toPage(rows, input)
  const [nameOf, toView] = await Promise.all([readNamesIn(ctx, items), readDecisionViewer(ctx, items)])
  return {
    items: items.map((denial) => ({ ...toView(denial), agentName: nameOf(denial.agentId) })),
    nextCursor,
  }
})
