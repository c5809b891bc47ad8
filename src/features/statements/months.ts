import { fault } from '@/core/errors'
import type { MoneyKind } from '@/core/money'
import { addMonths, type Month, monthOf, spanOf } from '@/core/month'
import type { Statement } from '@/generated/prisma/client'
import type { Queries } from '@/platform/database'
import type { Closing, MonthView } from './view'

export type ClosedMonth = Omit<Statement, 'names' | 'contents'>

/** Which of an organization's months are closed. They close in order: every month from `first` until `firstOpen`. */
export interface Months {
  organizationId: string
  first: Month
  firstOpen: Month
  closed: Map<Month, ClosedMonth>
}

export async function readMonths(db: Queries, organizationId: string): Promise<Months> {
  const omit = { names: true, contents: true } as const
  const rows = await db.statement.findMany({ where: { organizationId }, omit, orderBy: { month: 'asc' } })
  const first = rows[0]?.month ?? (await readFirstMonth(db, organizationId))
  const closed = new Map(rows.map((row) => [row.month, row]))
  return { organizationId, first, firstOpen: addMonths(first, rows.length), closed }
}

/** The month of the organization's creation or of its first line, which a chain or Stripe may date earlier. */
async function readFirstMonth(db: Queries, organizationId: string): Promise<Month> {
  const [{ at }] = await db.$queryRaw<[{ at: Date }]>`
    SELECT least(created_at,
      (SELECT min(settled_at) FROM payments WHERE organization_id = ${organizationId} AND money = 'real'),
      (SELECT min(settled_at) FROM payments WHERE organization_id = ${organizationId} AND money = 'test'),
      (SELECT min(captured_at) FROM card_captures WHERE organization_id = ${organizationId}),
      (SELECT min(created_at) FROM card_refunds WHERE organization_id = ${organizationId}),
      (SELECT min(spent_at) FROM transfers WHERE organization_id = ${organizationId})) AS at
    FROM organizations WHERE id = ${organizationId}`
  return monthOf(at)
}

/** The kind of money to show by default: real, unless no real money has ever moved. */
export async function readUsualMoney(db: Queries, organizationId: string): Promise<MoneyKind> {
  const rows = await db.$queryRaw<unknown[]>`
    SELECT 1 AS found FROM book_lines
    WHERE organization_id = ${organizationId} AND money = 'real' AND at IS NOT NULL LIMIT 1`
  return rows.length > 0 ? 'real' : 'test'
}

export function requireBegun(month: Month, now: Date): void {
  if (month > monthOf(now)) throw fault('invalid', 'month_not_begun', `${month} has not begun.`)
}

export function toMonthView({ closed, firstOpen }: Months, month: Month, now: Date): MonthView {
  const statement = closed.get(month)
  const hasEnded = spanOf(month).until <= now
  return {
    month,
    closing: statement ? toClosing(statement) : null,
    hasEnded,
    canClose: hasEnded && month === firstOpen,
  }
}

export function toClosing({ closedAt, closedBy, auditSequence, auditHead }: ClosedMonth): Closing {
  return {
    closedAt: closedAt.toISOString(),
    closedBy: closedBy as Closing['closedBy'],
    audit: { sequence: auditSequence.toString(), head: auditHead },
  }
}
