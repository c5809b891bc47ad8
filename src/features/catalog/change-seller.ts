import { z } from 'zod'
import { hostOf } from '@/core/hosts'
import { withPrecount } from '@/ledger/limits/count-limit'
import { guardUrl } from '@/platform/outbound/guard'
import { adminProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { limitRuleFor } from './limit-rule'
import { dailyLimitSchema, endpointUrlSchema, methodSchema, pinsSchema } from './schemas'
import { addEndpoint, addSeller, dropEndpoint, requireSeller } from './seller'
import { listSeller, removeSeller, suspendSeller } from './set-status'
import { readSellerDetail } from './view'

const endpointFields = { url: endpointUrlSchema, method: methodSchema.default('GET') }

export const add = adminProcedure.input(z.strictObject(endpointFields)).mutation(async ({ ctx, input }) => {
  guardUrl(ctx.services.settings, input.url)
  const id = await ctx.ledger.change(async (tx) => {
    const seller = await addSeller(tx, ctx.actor, hostOf(input.url))
    await addEndpoint(tx, ctx.actor, seller, input)
    return seller.id
  })
  return readSellerDetail(ctx, id)
})

export const removeEndpoint = adminProcedure
  .input(byIdSchema.extend(endpointFields))
  .mutation(async ({ ctx, input }) => {
    await ctx.ledger.change(async (tx) => dropEndpoint(tx, ctx.actor, await requireSeller(tx, input.id), input))
    return readSellerDetail(ctx, input.id)
  })

const somePinsSchema = pinsSchema.refine((pins) => Object.keys(pins).length > 0, 'must pin at least one address')

export const pin = adminProcedure
  .input(byIdSchema.extend({ payTo: somePinsSchema }).strict())
  .mutation(async ({ ctx, input: { id, payTo } }) => {
    await ctx.ledger.change((tx) => listSeller(tx, ctx.actor, id, { payTo }))
    return readSellerDetail(ctx, id)
  })

export const markRotating = adminProcedure
  .input(byIdSchema.extend({ dailyLimitUsd: dailyLimitSchema }).strict())
  .mutation(async ({ ctx, input: { id, dailyLimitUsd: dailyLimitMicros } }) => {
    const { host, organizationId } = await requireSeller(ctx, id)
    const rule = { ...limitRuleFor(host, dailyLimitMicros), scope: 'org' as const, scopeId: organizationId }
    await withPrecount(ctx.services, organizationId, [rule], (precount) =>
      ctx.ledger.change((tx) => listSeller(tx, ctx.actor, id, { dailyLimitMicros }, precount)),
    )
    return readSellerDetail(ctx, id)
  })

export const suspend = adminProcedure.input(byIdSchema).mutation(async ({ ctx, input: { id } }) => {
  await ctx.ledger.change((tx) => suspendSeller(tx, ctx.actor, id))
  return readSellerDetail(ctx, id)
})

export const remove = adminProcedure
  .input(byIdSchema)
  .mutation(({ ctx, input }) => ctx.ledger.change((tx) => removeSeller(tx, ctx.actor, input.id)))
