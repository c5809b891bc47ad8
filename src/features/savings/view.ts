import { formatUsd, type MoneyKind } from '@/core/money'
import type { Month } from '@/core/month'
import type { PreventedKind } from '@/generated/prisma/client'
import type { DecisionDetail } from '@/ledger/authorize/decisions'
import type { Queries } from '@/platform/database'
import type { StoredSpend } from '@/policy/spend'
import type { PlanView } from '../plans/entitlements'
import { type Category, type Figure, FIGURE_OF, type LeftOutReason } from './method'

/** Never to be added together. */
export interface Figures {
  certainUsd: string
  containedUsd: string
}

export interface CategoryView {
  id: Category
  figure: Figure
  usd: string
  /** The blocks that add an amount. */
  count: number
}

export interface PreventedView {
  /** A denial's decision, a rejected hold's approval, or the payment that was repeated. */
  id: string
  kind: 'denial' | 'rejected_hold' | 'double_charge'
  decisionId: string
  createdAt: string
  agentId: string
  agentName: string
  method: string
  network: string | null
  /** The host, merchant or charge. */
  counterparty: string
  resource: string
  codes: string[]
  category: Category | null
  figure: Figure | null
  /** Null where no price was known. */
  askedUsd: string | null
  /** What it adds to its figure: less than was asked where the wallet had less left, and 0 if it is left out. */
  usd: string
  leftOut: LeftOutReason | null
}

export interface SavingsReport extends Figures {
  month: Month
  money: MoneyKind
  methodVersion: number
  /** False where the plan gives only this month's two figures. What follows is then null or empty. */
  isComplete: boolean
  escapedUsd: string | null
  /** Blocks that count and add no amount: `no_price` and `balance_unknown`. */
  unpricedBlocks: number
  /** All seven, in the method's order. */
  categories: CategoryView[]
  /** Only the reasons that occur. */
  leftOut: { reason: LeftOutReason; count: number }[]
  /** Up to five, the largest first. */
  largest: PreventedView[]
  /** Null where that month lies before what the report covers. */
  previous: (Figures & { month: Month }) | null
  /** Contained blocks from this moment on may still turn out to be delays. Null once the month has none left. */
  provisionalFrom: string | null
  /** The month's first moment, or a later one where the organization or the audit shown begins. */
  countsFrom: string
  /** The earliest month that can be asked for. */
  firstMonth: Month
  /** Null where plans are off. */
  plan: PlanView | null
}

/** The current month, up to a minute old. */
export interface SavingsSummary extends Figures {
  month: Month
  money: MoneyKind
}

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

function byId<Row extends { id: string }>(rows: Row[]): Map<string, Row> {
  return new Map(rows.map((row) => [row.id, row]))
}

export async function toPreventedViews(db: Queries, valued: Valued[]): Promise<PreventedView[]> {
  if (valued.length === 0) return []
  const found = await db.preventedPayment.findMany({ where: { id: { in: valued.map(({ id }) => id) } } })
  const preventedById = byId(found)
  const decisions = byId(await db.decision.findMany({ where: { id: { in: found.map((one) => one.decisionId) } } }))
  const agents = byId(
    await db.agent.findMany({
      where: { id: { in: found.map((one) => one.agentId) } },
      select: { id: true, name: true },
    }),
  )
  return valued.map(({ id, category, micros, leftOut }) => {
    const prevented = preventedById.get(id)
    const decision = prevented && decisions.get(prevented.decisionId)
    if (!prevented || !decision) throw new Error(`The decision of prevented payment ${id} is missing`)
    const { method, host } = decision.spend as unknown as StoredSpend
    const { resource } = decision.detail as unknown as DecisionDetail
    return {
      id,
      kind: KINDS[prevented.kind],
      decisionId: decision.id,
      createdAt: prevented.createdAt.toISOString(),
      agentId: prevented.agentId,
      agentName: agents.get(prevented.agentId)?.name ?? prevented.agentId,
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
