import { z } from 'zod'
import type { Rule as RuleRow } from '@/generated/prisma/client'
import { type HeadStart, withHeadStart } from '@/ledger/limits/count-limit'
import type { LedgerTx } from '@/ledger/transaction'
import type { Holder, RuleDraft } from '@/policy/rules/rule'
import { ruleSchema } from '@/policy/rules/schema'
import { adminProcedure } from '../procedures/builders'
import type { AppContext } from '../procedures/context'
import { byIdSchema } from '../procedures/page'
import type { Tenant } from '../procedures/tenant'
import { createRule, deleteRule, requireRule, updateRule } from './change-rules'
import { findHolder, holderSchema } from './holder'
import { readRuleViewer, type RuleView } from './view'

async function save(
  ctx: AppContext & Tenant,
  rule: Holder & RuleDraft,
  work: (tx: LedgerTx, headStart?: HeadStart) => Promise<RuleRow>,
): Promise<RuleView> {
  const row = await withHeadStart(ctx.services, ctx.organizationId, [rule], (headStart) =>
    ctx.ledger.change((tx) => work(tx, headStart)),
  )
  const toView = await readRuleViewer(ctx, [row], await ctx.ledger.now())
  return toView(row)
}

export const create = adminProcedure
  .input(holderSchema.extend({ rule: ruleSchema }).strict())
  .mutation(async ({ ctx, input: { rule, ...named } }) => {
    const holder = await findHolder(ctx, named)
    return save(ctx, { ...rule, ...holder }, (tx, headStart) =>
      createRule(tx, ctx.actor, { ...holder, rule }, { headStart }),
    )
  })

export const update = adminProcedure
  .input(byIdSchema.extend({ rule: ruleSchema, expectedVersion: z.int().optional() }).strict())
  .mutation(async ({ ctx, input }) => {
    const { scope, scopeId } = await requireRule(ctx, input.id)
    return save(ctx, { ...input.rule, scope, scopeId }, (tx, headStart) => updateRule(tx, ctx.actor, input, headStart))
  })

export const remove = adminProcedure
  .input(byIdSchema)
  .mutation(({ ctx, input }) => ctx.ledger.change((tx) => deleteRule(tx, ctx.actor, input)))
