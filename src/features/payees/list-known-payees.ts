import type { NetworkId } from '@/chains/networks'
import type { KnownPayee } from '@/generated/prisma/client'
import { readerProcedure } from '../procedures/builders'
import { newestFirst, pageSchema, toPage } from '../procedures/page'

export interface KnownPayeeView {
  id: string
  host: string
  network: NetworkId
  address: string
  source: 'admin' | 'approval'
  createdAt: string
}

function toKnownPayeeView({ id, host, network, address, source, createdAt }: KnownPayee): KnownPayeeView {
  return { id, host, network, address, source, createdAt: createdAt.toISOString() } as KnownPayeeView
}

export const listKnown = readerProcedure.input(pageSchema.prefault({})).query(async ({ ctx, input }) => {
  const rows = await ctx.db.knownPayee.findMany(newestFirst(input, { organizationId: ctx.organizationId }))
  const { items, nextCursor } = toPage(rows, input)
  return { items: items.map(toKnownPayeeView), nextCursor }
})
