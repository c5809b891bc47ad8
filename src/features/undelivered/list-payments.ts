import { formatUsd } from '@/core/money'
import { exactHostSchema } from '@/core/schemas'
import { type Payment, Prisma } from '@/generated/prisma/client'
import { readNamesIn } from '../agents/names'
import { readerProcedure } from '../procedures/builders'
import { type Page, pageSchema, toPage } from '../procedures/page'
import { boughtNothing, boundsOf, filterFields } from './filters'

type Evidence = Pick<Payment, 'id' | 'agentId' | 'money' | 'resource' | 'network' | 'transaction'> & {
  httpStatus: number | null
}
type Row = Evidence & Pick<Payment, 'amountMicros' | 'createdAt'>

export interface UndeliveredPayment extends Evidence {
  agentName: string
  amountUsd: string
  createdAt: string
}

const inputSchema = pageSchema.extend({ ...filterFields, host: exactHostSchema })

export const payments = readerProcedure
  .input(inputSchema)
  .query(async ({ ctx, input }): Promise<Page<UndeliveredPayment>> => {
    const { from, to } = boundsOf(input)
    const now = await ctx.ledger.now()
    const [money, before] = [input.money ?? null, input.cursor ?? { createdAt: to, id: '' }]
    // In SQL, since Prisma sends the status as a parameter, which hides the partial index from the planner.
    const rows = await ctx.db.$queryRaw<Row[]>(Prisma.sql`
      SELECT id, agent_id AS "agentId", money, resource, network, transaction, (client ->> 'httpStatus')::integer AS "httpStatus",
        amount_micros AS "amountMicros", created_at AS "createdAt"
      FROM payments
      WHERE organization_id = ${ctx.organizationId} AND ${boughtNothing(now)}
        AND host = ${input.host} AND created_at >= ${from} AND created_at < ${to}
        AND (created_at, id) < (${before.createdAt}, ${before.id})
        AND (${money}::money_kind IS NULL OR money = ${money}::money_kind)
      ORDER BY created_at DESC, id DESC LIMIT ${input.limit + 1}`)
    const { items, nextCursor } = toPage(rows, input)
    const nameOf = await readNamesIn(ctx, items)
    const views = items.map(({ amountMicros, createdAt, ...evidence }) => ({
      ...evidence,
      agentName: nameOf(evidence.agentId),
      amountUsd: formatUsd(amountMicros),
      createdAt: createdAt.toISOString(),
    }))
    return { items: views, nextCursor }
  })
