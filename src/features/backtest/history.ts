import { Prisma } from '@/generated/prisma/client'
import { type Spent, spentByTransfer } from '@/ledger/spent'
import type { Holder } from '@/policy/rules/rule'
import { restoreSpend, type Spend, type StoredSpend } from '@/policy/spend'
import type { Scope } from '../agents/agent'

/** Small enough that judging one slice keeps no payment waiting for long. */
const EVENTS_PER_SLICE = 500

export interface PastPayment {
  kind: 'payment'
  id: string
  at: Date
  spend: Spend
  /** The holds that a person let it through, by an approval or by a mandate. */
  lifted: string[]
  /** Whether a `lapse` follows. */
  lapses: boolean
}

export type PastEvent = PastPayment | ({ kind: 'transfer'; id: string } & Spent) | { kind: 'lapse'; id: string }

interface Row {
  kind: PastEvent['kind']
  id: string
  at: Date
  decisionId: string
  lapses: boolean
}

function eventsQuery(organizationId: string, { scope, scopeId }: Holder, from: Date): Prisma.Sql {
  const holderColumn = Prisma.raw(scope === 'org' ? 'organization_id' : `${scope}_id`)
  const isOurs = Prisma.sql`organization_id = ${organizationId} AND ${holderColumn} = ${scopeId}`
  return Prisma.sql`
    SELECT * FROM (
      SELECT kind, id, at, decision_id AS "decisionId", status IN ('failed', 'expired') AS lapses
      FROM payments, LATERAL (VALUES ('payment', created_at), ('lapse', greatest(closed_at, created_at))) event(kind, at)
      WHERE ${isOurs} AND created_at >= ${from} AND (kind = 'payment' OR status IN ('failed', 'expired'))
      UNION ALL
      SELECT 'transfer', id, spent_at, '', false FROM transfers
      WHERE ${isOurs} AND spent_at >= ${from} AND expected_at IS NULL) events
    ORDER BY at, kind = 'lapse', id`
}

async function toEvents({ db }: Scope, rows: Row[]): Promise<PastEvent[]> {
  const decisionIds = rows.filter(({ kind }) => kind === 'payment').map(({ decisionId }) => decisionId)
  const transferIds = rows.filter(({ kind }) => kind === 'transfer').map(({ id }) => id)
  const decided = await db.$queryRaw<{ id: string; spend: StoredSpend; reasons: string[] }[]>`
    SELECT id, spend, reasons FROM decisions WHERE id = ANY(${decisionIds}::text[])`
  const moved = transferIds.length > 0 ? await db.transfer.findMany({ where: { id: { in: transferIds } } }) : []
  const decisions = new Map(decided.map((decision) => [decision.id, decision]))
  const transfers = new Map(moved.map((transfer) => [transfer.id, transfer]))
  return rows.map(({ kind, id, at, decisionId, lapses }): PastEvent => {
    if (kind === 'lapse') return { kind, id }
    const transfer = transfers.get(id)
    if (transfer) return { kind: 'transfer', id, ...spentByTransfer(transfer) }
    const decision = decisions.get(decisionId)
    if (!decision) throw new Error(`Payment ${id} has no decision`)
    return { kind: 'payment', id, at, lapses, spend: restoreSpend(decision.spend), lifted: decision.reasons }
  })
}

/** All that took from a holder's budgets or gave back to them, in order, a slice at a time. `db` must be a transaction. */
export async function* readHistory(snapshot: Scope, holder: Holder, from: Date): AsyncGenerator<PastEvent[]> {
  const { db, organizationId } = snapshot
  // Not the tagged form: the client may come from another bundle than the fragment, and would take it for a value.
  await db.$executeRaw(Prisma.sql`DECLARE history NO SCROLL CURSOR FOR ${eventsQuery(organizationId, holder, from)}`)
  for (let isFull = true; isFull;) {
    const rows = await db.$queryRawUnsafe<Row[]>(`FETCH ${EVENTS_PER_SLICE} FROM history`)
    yield await toEvents(snapshot, rows)
    isFull = rows.length === EVENTS_PER_SLICE
  }
}
