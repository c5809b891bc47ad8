import type { Rule as RuleRow } from '@/generated/prisma/client'
import { toRule } from '@/ledger/books/settings'
import { type Holder, isInForce, isLimit } from '@/policy/rules/rule'
import type { RuleDefinition } from '@/policy/rules/schema'
import type { Reader } from '../agents/agent'
import type { BarView } from '../budgets/bar'
import { limitCap } from '../budgets/cap'
import { readBars } from '../budgets/read-bars'
import { readMemberNames } from '../members/names'

export interface RuleView extends RuleDefinition, Holder {
  id: string
  version: number
  /** Added by its agent. It can be removed, but not edited. */
  fromChat: boolean
  expired: boolean
  /** Of the people in `when.members`, by id. */
  memberNames: Record<string, string>
  /** Of a limit in force, one for each kind of money in use. */
  bars: BarView[]
  createdAt: string
  updatedAt: string
}

/** Reads what the views of these rules need, and gives the function that makes them. */
export async function readRuleViewer(reader: Reader, rows: RuleRow[], now: Date): Promise<(row: RuleRow) => RuleView> {
  const rules = rows.map(toRule)
  const limits = rules.filter(isLimit).filter((limit) => isInForce(limit, now))
  const memberIds = rules.flatMap(({ when }) => when.members ?? [])
  const [barsOf, names] = await Promise.all([
    readBars(reader, limits.map(limitCap), now),
    readMemberNames(reader, memberIds),
  ])
  return (row) => {
    const { id, scope, scopeId, version, fromChat } = row
    const definition = row.definition as unknown as RuleDefinition
    return {
      ...definition,
      id,
      scope,
      scopeId,
      version,
      fromChat,
      expired: !isInForce(row, now),
      memberNames: Object.fromEntries(definition.when.members?.map((id) => [id, names.get(id) ?? id]) ?? []),
      bars: barsOf(id),
      createdAt: row.createdAt.toISOString(),
      updatedAt: row.updatedAt.toISOString(),
    }
  }
}
