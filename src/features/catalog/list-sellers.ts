import { parseHostEntry } from '@/core/hosts'
import { textSchema } from '@/core/schemas'
import { readerProcedure } from '../procedures/builders'
import { byIdSchema, newestFirst, type Page, pageSchema, toPage } from '../procedures/page'
import { statusSchema } from './schemas'
import { readSellerDetail, type SellerView, toSellerView } from './view'

function matching(search: string): object {
  const like = (text: string): object => ({ contains: text.replace(/[\\%_]/g, '\\$&'), mode: 'insensitive' })
  // A pasted URL finds its host.
  const host = (search.includes('://') && parseHostEntry(search)) || search
  return {
    OR: [{ host: like(host) }, { endpoints: { some: { OR: [{ url: like(search) }, { description: like(search) }] } } }],
  }
}

export const list = readerProcedure
  .input(pageSchema.extend({ search: textSchema(200).trim().optional(), status: statusSchema.optional() }).prefault({}))
  .query(async ({ ctx: { db, organizationId }, input }): Promise<Page<SellerView>> => {
    const { search, status } = input
    const rows = await db.seller.findMany(
      newestFirst(input, { organizationId, status, ...(search && matching(search)) }),
    )
    const { items, nextCursor } = toPage(rows, input)
    const where = { sellerId: { in: items.map(({ id }) => id) } }
    const [checked, counts] = await Promise.all([
      db.sellerEndpoint.findMany({ where: { ...where, checkedAt: { not: null } } }),
      db.sellerEndpoint.groupBy({ by: ['sellerId'], where, _count: true }),
    ])
    const views = items.map((seller) => {
      const isOwn = ({ sellerId }: { sellerId: string }): boolean => sellerId === seller.id
      return toSellerView(seller, checked.filter(isOwn), counts.find(isOwn)?._count ?? 0)
    })
    return { items: views, nextCursor }
  })

export const get = readerProcedure.input(byIdSchema).query(({ ctx, input }) => readSellerDetail(ctx, input.id))
