import { formatUsd } from '@/core/money'
import type { PreventedKind } from '@/generated/prisma/client'
import type { DecisionDetail } from '@/ledger/authorize/decisions'
import type { Queries } from '@/platform/database'
import type { StoredSpend } from '@/policy/spend'
import { type Category, FIGURE_OF, type LeftOutReason } from './method'
import type { BlockView } from './view'

export interface Valued {
  id: string
  category: Category | null
  micros: bigint
  leftOut: LeftOutReason | null
}

const KINDS: Record<PreventedKind, BlockView['kind']> = {
  denial: 'denial',
  outright: 'denial',
  hold: 'rejected_hold',
  replay: 'double_charge',
}

function byId<Row extends { id: string }>(rows: Row[]): Map<string, Row> {
  return new Map(rows.map((row) => [row.id, row]))
}

export async function toBlockViews(db: Queries, valued: Valued[]): Promise<BlockView[]> {
  if (valued.length === 0) return []
  const found = await db.preventedPayment.findMany({ where: { id: { in: valued.map(({ id }) => id) } } })
  const blocks = byId(found)
  const decisions = byId(await db.decision.findMany({ where: { id: { in: found.map((one) => one.decisionId) } } }))
  const agents = byId(
    await db.agent.findMany({
      where: { id: { in: found.map((one) => one.agentId) } },
      select: { id: true, name: true },
    }),
  )
  return valued.map(({ id, category, micros, leftOut }) => {
    const block = blocks.get(id)
    const decision = block && decisions.get(block.decisionId)
    if (!block || !decision) throw new Error(`The decision of block ${id} is missing`)
    const { method, host } = decision.spend as unknown as StoredSpend
    const { resource } = decision.detail as unknown as DecisionDetail
    return {
      id,
      kind: KINDS[block.kind],
      decisionId: decision.id,
      createdAt: block.createdAt.toISOString(),
      agentId: block.agentId,
      agentName: agents.get(block.agentId)?.name ?? block.agentId,
      method,
      network: block.network,
      counterparty: host ?? resource,
      resource,
      codes: block.kind === 'replay' ? [] : decision.reasons,
      category,
      figure: category && FIGURE_OF[category],
      askedUsd: block.amountMicros > 0n ? formatUsd(block.amountMicros) : null,
      usd: formatUsd(micros),
      leftOut,
    }
  })
}
