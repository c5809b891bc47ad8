import { keyBy } from 'es-toolkit'
import { z } from 'zod'
import { formatUsd, MONEY_KINDS } from '@/core/money'
import type { PreventedKind } from '@/generated/prisma/client'
import type { DecisionDetail } from '@/ledger/authorize/decisions'
import type { StoredSpend } from '@/policy/spend'
import type { Scope } from '../agents/agent'
import { readNamesIn } from '../agents/names'
import { planViewSchema } from '../plans/entitlements'
import { CATEGORIES, type Category, FIGURE_OF, FIGURES, LEFT_OUT_REASONS, type LeftOutReason } from './method'

/** The report's two figures, which must never be added together. */
const figuresSchema = z.object({ certainUsd: z.string(), containedUsd: z.string() })
export type Figures = z.infer<typeof figuresSchema>

/** A prevented payment, which the API calls a block: a denial, a rejected hold, or a repeat that was not paid twice. */
export const preventedSchema = z.object({
  id: z.string().describe("The id of the denial's decision, the rejected approval, or the repeated payment"),
  kind: z.enum(['denial', 'rejected_hold', 'double_charge']),
  decisionId: z.string(),
  createdAt: z.string(),
  agentId: z.string(),
  agentName: z.string(),
  method: z.string(),
  network: z.string().nullable(),
  counterparty: z.string().describe('The host, merchant or charge'),
  resource: z.string(),
  codes: z.array(z.string()),
  category: z.enum(CATEGORIES).nullable(),
  figure: z.enum(FIGURES).nullable(),
  askedUsd: z.string().nullable().describe('Null if no price was known'),
  usd: z.string().describe('What it adds to its figure: at most what the wallet had left, and 0 if it is left out'),
  leftOut: z.enum(LEFT_OUT_REASONS).nullable(),
})
export type PreventedView = z.infer<typeof preventedSchema>

export const savingsSummarySchema = figuresSchema.extend({ month: z.string(), money: z.enum(MONEY_KINDS) })

export const savingsReportSchema = savingsSummarySchema.extend({
  methodVersion: z.int(),
  isComplete: z.boolean().describe("False if the plan gives only this month's two figures, without the details"),
  escapedUsd: z.string().nullable(),
  unpricedBlocks: z.int().describe('Blocks that count but add no amount: `no_price` and `balance_unknown`'),
  categories: z
    .array(z.object({ id: z.enum(CATEGORIES), figure: z.enum(FIGURES), usd: z.string(), count: z.int() }))
    .describe('Every category, with the number of its blocks that add an amount'),
  leftOut: z.array(z.object({ reason: z.enum(LEFT_OUT_REASONS), count: z.int() })).describe('The reasons that occur'),
  largest: z.array(preventedSchema).describe('Up to five blocks, the largest first'),
  previous: figuresSchema.extend({ month: z.string() }).nullable().describe('The month before, if it is covered'),
  provisionalFrom: z.string().nullable().describe('Contained blocks from this time on may still turn out to be delays'),
  countsFrom: z.string().describe("The month's start, or the later start of the organization or its visible audit"),
  firstMonth: z.string().describe('The earliest month that can be asked for'),
  plan: planViewSchema.nullable().describe('Null if plans are off'),
})
export type SavingsReport = z.infer<typeof savingsReportSchema>

export interface Valued {
  id: string
  category: Category | null
  micros: bigint
  leftOut: LeftOutReason | null
}

const KINDS: Record<PreventedKind, PreventedView['kind']> = {
  denial: 'denial',
  outright: 'denial',
  hold: 'rejected_hold',
  replay: 'double_charge',
}

export async function toPreventedViews(scope: Scope, valued: Valued[]): Promise<PreventedView[]> {
  if (valued.length === 0) return []
  const { db } = scope
  const found = await db.preventedPayment.findMany({ where: { id: { in: valued.map(({ id }) => id) } } })
  const decisionIds = found.map(({ decisionId }) => decisionId)
  const preventedById = keyBy(found, ({ id }) => id)
  const decisions = keyBy(await db.decision.findMany({ where: { id: { in: decisionIds } } }), ({ id }) => id)
  const nameOf = await readNamesIn(scope, found)
  return valued.map(({ id, category, micros, leftOut }) => {
    const prevented = preventedById[id]
    const decision = prevented && decisions[prevented.decisionId]
    if (!prevented || !decision) throw new Error(`The decision of prevented payment ${id} is missing`)
    const { method, host } = decision.spend as unknown as StoredSpend
    const { resource } = decision.detail as unknown as DecisionDetail
    return {
      id,
      kind: KINDS[prevented.kind],
      decisionId: decision.id,
      createdAt: prevented.createdAt.toISOString(),
      agentId: prevented.agentId,
      agentName: nameOf(prevented.agentId),
      method,
      network: prevented.network,
      counterparty: host ?? resource,
      resource,
      codes: prevented.kind === 'replay' ? [] : decision.reasons,
      category,
      figure: category && FIGURE_OF[category],
      askedUsd: prevented.amountMicros > 0n ? formatUsd(prevented.amountMicros) : null,
      usd: formatUsd(micros),
      leftOut,
    }
  })
}
