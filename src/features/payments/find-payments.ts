import { METHODS } from '@/core/methods'
import { Delivery, MoneyKind, type Payment, PaymentStatus, Prisma } from '@/generated/prisma/client'
import { isOpen } from '@/ledger/payment'
import type { Queries } from '@/platform/database'
import { UNCONFIRMED_STATUSES } from '@/rails/refund/rail'
import { newestFirst, type PageInput } from '../procedures/page'
import { UNAPPROVED_SQL, UNSEEN_SQL } from './filters'

/** The columns that have few values, and by which `payments_by_kind_idx` keeps the payments that have ended. */
type Kind = Pick<Payment, 'status' | 'money' | 'method' | 'delivery'>

export interface PaymentQuery extends PageInput, Partial<Omit<Kind, 'status'>> {
  status?: PaymentStatus | 'open'
  agentId?: string
  mandateId?: string
  host?: string
  unapproved?: 'all' | 'unseen'
  unknownRefunds?: boolean
  from?: Date
  to?: Date
}

const ENDED_STATUSES = Object.values(PaymentStatus).filter((status) => !isOpen({ status }))

function whereOf(organizationId: string, query: PaymentQuery): Prisma.Sql {
  const { status, money, method, delivery, agentId, mandateId, host, unapproved, from, to, cursor } = query
  const conditions = [
    Prisma.sql`organization_id = ${organizationId}`,
    status && status !== 'open' && Prisma.sql`status = ${status}::payment_status`,
    money && Prisma.sql`money = ${money}::money_kind`,
    method && Prisma.sql`method = ${method}`,
    delivery && Prisma.sql`delivery = ${delivery}::delivery`,
    agentId && Prisma.sql`agent_id = ${agentId}`,
    mandateId && Prisma.sql`mandate_id = ${mandateId}`,
    host && Prisma.sql`host = ${host}`,
    unapproved && Prisma.raw(unapproved === 'unseen' ? UNSEEN_SQL : UNAPPROVED_SQL),
    query.unknownRefunds &&
      Prisma.sql`method = 'stripe.refund' AND status::text = ANY(${UNCONFIRMED_STATUSES}::text[])`,
    from && Prisma.sql`created_at >= ${from}`,
    to && Prisma.sql`created_at < ${to}`,
    cursor && Prisma.sql`(created_at, id) < (${cursor.createdAt}, ${cursor.id})`,
  ].filter((condition) => !!condition)
  return Prisma.join(conditions, ' AND ')
}

/** Those that the query allows and that the organization has, with one look into the index for each. */
function readEndedKinds(db: Queries, organizationId: string, query: PaymentQuery): Promise<Kind[]> {
  const only = (wanted: string | undefined, all: readonly string[]): string[] =>
    all.filter((value) => value === (wanted ?? value))
  return db.$queryRaw`SELECT kind.* FROM
    unnest(${only(query.status, ENDED_STATUSES)}::text[]) s, unnest(${only(query.money, Object.values(MoneyKind))}::text[]) m,
    unnest(${only(query.method, METHODS)}::text[]) t, unnest(${only(query.delivery, Object.values(Delivery))}::text[]) d,
    LATERAL (SELECT s AS status, m AS money, t AS method, d AS delivery FROM payments
      WHERE organization_id = ${organizationId} AND closed_at IS NOT NULL
        AND status = s::payment_status AND money = m::money_kind AND method = t AND delivery = d::delivery
      ORDER BY created_at DESC, id DESC LIMIT 1) kind`
}

/**
 * A page of payments, and one more. Going back through all of them for a rare value would take seconds, and an index
 * for each filter would slow every decision. So the open payments, which are few, are merged with the newest of each
 * kind that has ended. `snapshot` must not change meanwhile, or a payment that ends could be missed.
 */
export async function findPayments(snapshot: Queries, organizationId: string, query: PaymentQuery): Promise<Payment[]> {
  const { status, money, method, delivery, host, unknownRefunds, limit } = query
  const matching = (kind?: Kind): Prisma.Sql =>
    Prisma.sql`SELECT id, created_at FROM payments WHERE ${whereOf(organizationId, { ...query, ...kind })}`
  const newest = (rows: Prisma.Sql): Prisma.Sql =>
    Prisma.sql`(${rows} ORDER BY created_at DESC, id DESC LIMIT ${limit + 1})`

  let parts = [newest(matching())]
  if (status ?? money ?? method ?? delivery ?? host ?? unknownRefunds) {
    const kinds = await readEndedKinds(snapshot, organizationId, query)
    parts = [
      // With no order to keep, Postgres takes the small index of open payments.
      Prisma.sql`(${matching()} AND closed_at IS NULL OFFSET 0)`,
      ...kinds.map((kind) => newest(Prisma.sql`${matching(kind)} AND closed_at IS NOT NULL`)),
    ]
  }
  const found = await snapshot.$queryRaw<{ id: string }[]>(
    newest(Prisma.sql`SELECT id FROM (${Prisma.join(parts, ' UNION ALL ')}) parts`),
  )
  return snapshot.payment.findMany(newestFirst({ limit }, { id: { in: found.map(({ id }) => id) } }))
}
