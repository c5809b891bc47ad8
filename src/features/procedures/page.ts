import { z } from 'zod'
import { momentTextSchema } from '@/core/moment'
import { idSchema } from '@/core/schemas'

const DEFAULT_PAGE_SIZE = 50
const MAX_PAGE_SIZE = 200

export const BAD_CURSOR = 'must be the nextCursor of an earlier page'
export const limitSchema = z.int().min(1).max(MAX_PAGE_SIZE).default(DEFAULT_PAGE_SIZE)

/** A row's position in a list that runs from the newest to the oldest. */
interface Position {
  createdAt: Date
  id: string
}

const cursorSchema = z
  .string()
  .regex(/^\d{1,14}\.\w{1,64}$/, BAD_CURSOR)
  .transform((cursor): Position => {
    const [ms, id = ''] = cursor.split('.')
    return { createdAt: new Date(Number(ms)), id }
  })

export const pageSchema = z.strictObject({ limit: limitSchema, cursor: cursorSchema.nullish() })
export type PageInput = z.output<typeof pageSchema>

/** For a list of versions, which runs from the highest to the lowest. */
export const versionPageSchema = z.strictObject({
  limit: limitSchema,
  cursor: z
    .string()
    .regex(/^\d{1,9}$/, BAD_CURSOR)
    .transform(Number)
    .nullish(),
})

export const byIdSchema = z.strictObject({ id: idSchema })

/** The answer of a procedure that removes something. */
export const idOutputSchema = z.object({ id: z.string() })

const momentSchema = momentTextSchema.transform((text) => new Date(text))

/** From `from`, up to but not including `to`. */
export const periodFields = { from: momentSchema.optional(), to: momentSchema.optional() }

export interface Page<Item> {
  items: Item[]
  nextCursor: string | null
}

/** The output schema of a paged list. */
export function pageOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; nextCursor: z.ZodNullable<z.ZodString> }> {
  return z.object({ items: z.array(item), nextCursor: z.string().nullable() })
}

interface PageQuery<Where> {
  where: { AND: [Where, ...object[]] }
  orderBy: [{ createdAt: 'desc' }, { id: 'desc' }]
  take: number
}

/** Prisma's arguments for one page, and one row more, which tells whether another page follows. */
export function newestFirst<const Where extends object>({ limit, cursor }: PageInput, where: Where): PageQuery<Where> {
  // The first condition is implied by the second, but only it lets an index scan start at the cursor.
  const older = cursor && [
    { createdAt: { lte: cursor.createdAt } },
    { OR: [{ createdAt: { lt: cursor.createdAt } }, { id: { lt: cursor.id } }] },
  ]
  return {
    where: { AND: [where, ...(older ?? [])] },
    orderBy: [{ createdAt: 'desc' }, { id: 'desc' }],
    take: limit + 1,
  }
}

export function toPage<Row extends Position>(rows: Row[], input: { limit: number }): Page<Row> {
  return toPageBy(rows, input, ({ createdAt, id }) => `${createdAt.getTime()}.${id}`)
}

export function toPageBy<Row>(rows: Row[], { limit }: { limit: number }, cursorOf: (row: Row) => string): Page<Row> {
  const items = rows.slice(0, limit)
  const last = items.at(-1)
  return { items, nextCursor: last && rows.length > limit ? cursorOf(last) : null }
}
