import { z } from 'zod'
import type { Rule as RuleRow } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { type Precount, withPrecount } from '@/ledger/limits/count-limit'
import type { Holder, RuleDraft } from '@/policy/rules/rule'
import { ruleSchema } from '@/policy/rules/schema'
import { backtestRule } from '../backtest/procedures'
import { adminProcedure, readerProcedure } from '../procedures/builders'
import type { AppContext } from '../procedures/context'
import {
  byIdSchema,
  idOutputSchema,
  newestFirst,
  pageOf,
  pageSchema,
  toPage,
  versionPageSchema,
} from '../procedures/page'
import type { Tenant } from '../procedures/tenant'
import { router } from '../procedures/trpc'
import { createRule, deleteRule, requireRule, updateRule } from './change-rules'
import { findHolder, holderSchema } from './holder'
import { readRuleSetVersions, ruleSetVersionSchema } from './versions'
import { readRuleViewer, type RuleView, ruleViewSchema } from './view'

const listSchema = pageSchema.extend({ ...holderSchema.shape, scope: holderSchema.shape.scope.default('org') })

const list = readerProcedure
  .input(listSchema.prefault({}))
  .output(pageOf(ruleViewSchema))
  .query(async ({ ctx, input }) => {
    const [holder, now] = await Promise.all([findHolder(ctx, input), ctx.ledger.now()])
    const where = { ...holder, organizationId: ctx.organizationId, NOT: { fromChat: true, expiresAt: { lte: now } } }
    const { items, nextCursor } = toPage(await ctx.db.rule.findMany(newestFirst(input, where)), input)
    return { items: items.map(await readRuleViewer(ctx, items, now)), nextCursor }
  })

async function save(
  ctx: AppContext & Tenant,
  rule: Holder & RuleDraft,
  work: (tx: LedgerTx, precount?: Precount) => Promise<RuleRow>,
): Promise<RuleView> {
  const row = await withPrecount(ctx.services, ctx.organizationId, [rule], (precount) =>
    ctx.ledger.change((tx) => work(tx, precount)),
  )
  const toView = await readRuleViewer(ctx, [row], await ctx.ledger.now())
  return toView(row)
}

const create = adminProcedure
  .input(holderSchema.extend({ rule: ruleSchema }).strict())
  .output(ruleViewSchema)
  .mutation(async ({ ctx, input: { rule, ...named } }) => {
    const holder = await findHolder(ctx, named)
    return save(ctx, { ...rule, ...holder }, (tx, precount) =>
      createRule(tx, ctx.actor, { ...holder, rule }, { precount }),
    )
  })

const update = adminProcedure
  .input(byIdSchema.extend({ rule: ruleSchema, expectedVersion: z.int().optional() }).strict())
  .output(ruleViewSchema)
  .mutation(async ({ ctx, input }) => {
    const { scope, scopeId } = await requireRule(ctx, input.id)
    return save(ctx, { ...input.rule, scope, scopeId }, (tx, precount) => updateRule(tx, ctx.actor, input, precount))
  })

const remove = adminProcedure
  .input(byIdSchema)
  .output(idOutputSchema)
  .mutation(({ ctx, input }) => ctx.ledger.change((tx) => deleteRule(tx, ctx.actor, input)))

const versions = readerProcedure
  .input(versionPageSchema.extend(holderSchema.shape))
  .output(pageOf(ruleSetVersionSchema))
  .query(async ({ ctx, input }) => readRuleSetVersions(ctx, (await findHolder(ctx, input)).scopeId, input))

export const rulesRouter = router({ list, create, update, delete: remove, versions, backtest: backtestRule })
