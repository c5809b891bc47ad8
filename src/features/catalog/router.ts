import { z } from 'zod'
import { fault, notFound } from '@/core/errors'
import { hostOf, parseHostEntry } from '@/core/hosts'
import { newId } from '@/core/ids'
import { textSchema } from '@/core/schemas'
import { withPrecount } from '@/ledger/limits/count-limit'
import { scheduleJob } from '@/platform/jobs'
import { guardUrl } from '@/platform/outbound/guard'
import { resourceOf } from '@/rails/paid-request/to-purchase'
import { adminProcedure, noInputSchema, readerProcedure } from '../procedures/builders'
import { byIdSchema, idOutputSchema, newestFirst, pageOf, pageSchema, toPage } from '../procedures/page'
import { router } from '../procedures/trpc'
import { askEndpoints, chooseEndpoints, recordFindings } from './check-seller'
import { COINBASE_BAZAAR_PATH, toListingUrl } from './import/read-directory'
import { endImport } from './import/run-import'
import { dailyLimitSchema, endpointUrlSchema, methodSchema, pinsSchema, statusSchema, typedUrlSchema } from './schemas'
import {
  addEndpoint,
  addSeller,
  auditSeller,
  dropEndpoint,
  limitRuleFor,
  listSeller,
  removeSeller,
  requireSeller,
  suspendSeller,
} from './seller'
import {
  importViewSchema,
  readSellerDetail,
  sellerDetailSchema,
  sellerViewSchema,
  toImportView,
  toSellerView,
} from './view'

function matching(search: string): object {
  const like = (text: string): object => ({ contains: text.replace(/[\\%_]/g, '\\$&'), mode: 'insensitive' })
  // Someone who pastes a URL is looking for its host.
  const host = (search.includes('://') && parseHostEntry(search)) || search
  return {
    OR: [{ host: like(host) }, { endpoints: { some: { OR: [{ url: like(search) }, { description: like(search) }] } } }],
  }
}

const list = readerProcedure
  .input(pageSchema.extend({ search: textSchema(200).trim().optional(), status: statusSchema.optional() }).prefault({}))
  .output(pageOf(sellerViewSchema))
  .query(async ({ ctx: { db, organizationId }, input }) => {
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

const get = readerProcedure
  .input(byIdSchema)
  .output(sellerDetailSchema)
  .query(({ ctx, input }) => readSellerDetail(ctx, input.id))

const endpointFields = { url: endpointUrlSchema, method: methodSchema.default('GET') }

const add = adminProcedure
  .input(z.strictObject(endpointFields))
  .output(sellerDetailSchema)
  .mutation(async ({ ctx, input }) => {
    guardUrl(ctx.services.settings, input.url)
    const id = await ctx.ledger.change(async (tx) => {
      const seller = await addSeller(tx, ctx.actor, hostOf(input.url))
      await addEndpoint(tx, ctx.actor, seller, input)
      return seller.id
    })
    return readSellerDetail(ctx, id)
  })

const removeEndpoint = adminProcedure
  .input(byIdSchema.extend(endpointFields))
  .output(sellerDetailSchema)
  .mutation(async ({ ctx, input }) => {
    await ctx.ledger.change(async (tx) => dropEndpoint(tx, ctx.actor, await requireSeller(tx, input.id), input))
    return readSellerDetail(ctx, input.id)
  })

const somePinsSchema = pinsSchema.refine((pins) => Object.keys(pins).length > 0, 'must pin at least one address')

const pin = adminProcedure
  .input(byIdSchema.extend({ payTo: somePinsSchema }).strict())
  .output(sellerDetailSchema)
  .mutation(async ({ ctx, input: { id, payTo } }) => {
    await ctx.ledger.change((tx) => listSeller(tx, ctx.actor, id, { payTo }))
    return readSellerDetail(ctx, id)
  })

const markRotating = adminProcedure
  .input(byIdSchema.extend({ dailyLimitUsd: dailyLimitSchema }).strict())
  .output(sellerDetailSchema)
  .mutation(async ({ ctx, input: { id, dailyLimitUsd: dailyLimitMicros } }) => {
    const { host, organizationId } = await requireSeller(ctx, id)
    const rule = { ...limitRuleFor(host, dailyLimitMicros), scope: 'org' as const, scopeId: organizationId }
    await withPrecount(ctx.services, organizationId, [rule], (precount) =>
      ctx.ledger.change((tx) => listSeller(tx, ctx.actor, id, { dailyLimitMicros }, precount)),
    )
    return readSellerDetail(ctx, id)
  })

const suspend = adminProcedure
  .input(byIdSchema)
  .output(sellerDetailSchema)
  .mutation(async ({ ctx, input: { id } }) => {
    await ctx.ledger.change((tx) => suspendSeller(tx, ctx.actor, id))
    return readSellerDetail(ctx, id)
  })

const remove = adminProcedure
  .input(byIdSchema)
  .output(idOutputSchema)
  .mutation(({ ctx, input }) => ctx.ledger.change((tx) => removeSeller(tx, ctx.actor, input.id)))

/** Checks a seller now. A failing endpoint does not fail this call: its error is stored and returned. */
const verify = adminProcedure
  .input(byIdSchema.extend({ url: endpointUrlSchema.optional(), method: methodSchema.optional() }).strict())
  .output(sellerDetailSchema)
  .mutation(async ({ ctx, input: { id, url, method } }) => {
    const seller = await requireSeller(ctx, id)
    const targets = await (url
      ? ctx.db.sellerEndpoint.findMany({ where: { sellerId: id, url: resourceOf(url), method } })
      : chooseEndpoints(ctx.db, id))
    if (targets.length === 0) {
      throw url ? notFound('endpoint') : fault('invalid', 'invalid_request', `Add a URL of ${seller.host} to verify.`)
    }
    const findings = await askEndpoints(ctx.services, seller, targets)
    await ctx.ledger.record(async (tx) => {
      const problem = findings.some(({ terms }) => terms) ? null : findings[0]?.problem?.code
      auditSeller(tx, ctx.actor, 'catalog.seller_verified', await requireSeller(tx, id), { problem })
      await recordFindings(tx, ctx.actor, id, findings)
    })
    return readSellerDetail(ctx, id)
  })

const startImport = adminProcedure
  .input(z.strictObject({ url: typedUrlSchema.optional() }).prefault({}))
  .output(importViewSchema)
  .mutation(({ ctx, input }) => {
    const { settings } = ctx.services
    const url = toListingUrl(input.url ?? new URL(COINBASE_BAZAAR_PATH, settings.cdpOrigin))
    guardUrl(settings, url)
    return ctx.ledger.record(async (tx) => {
      const { db, organizationId } = tx
      const running = { organizationId, status: 'running' as const }
      if (await db.catalogImport.count({ where: running }))
        throw fault('conflict', 'import_running', 'An import is under way. Wait for it, or cancel it.')
      const data = { id: newId('import'), url: url.href, createdAt: tx.now, ...running }
      const view = toImportView(await db.catalogImport.create({ data }))
      tx.audit({ type: 'catalog.import_started', actor: ctx.actor, subjectId: view.id, data: { url: view.url } })
      await scheduleJob(db, 'import_sellers', {}, 0)
      return view
    })
  })

const latestImport = readerProcedure
  .input(noInputSchema)
  .output(importViewSchema.nullable())
  .query(async ({ ctx: { db, organizationId } }) => {
    const row = await db.catalogImport.findFirst({
      where: { organizationId },
      orderBy: [{ createdAt: 'desc' }, { id: 'desc' }],
    })
    return row && toImportView(row)
  })

/** Cancelling an import keeps the candidates that it has already added. */
const cancelImport = adminProcedure
  .input(byIdSchema)
  .output(importViewSchema)
  .mutation(({ ctx, input: { id } }) =>
    ctx.ledger.record(async (tx) => {
      const row = await tx.db.catalogImport.findFirst({ where: { id, organizationId: tx.organizationId } })
      if (!row) throw notFound('import')
      return (await endImport(tx, ctx.actor, id, 'cancelled')) ?? toImportView(row)
    }),
  )

export const catalogRouter = router({
  list,
  get,
  add,
  verify,
  pin,
  markRotating,
  suspend,
  remove,
  removeEndpoint,
  imports: { start: startImport, latest: latestImport, cancel: cancelImport },
})
