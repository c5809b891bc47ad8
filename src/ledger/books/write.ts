import type { Books } from './books'
import type { Sql, Statement } from './sql'
import {
  APPROVAL_PROGRESS,
  approvals,
  auditEvents,
  counters,
  decisions,
  keyAliases,
  knownPayees,
  MANDATE_PROGRESS,
  mandates,
  notices,
  PAYMENT_PROGRESS,
  payments,
} from './tables'

const WRITE: Statement = {
  name: 'write-books',
  text: `WITH
    new_payments AS (${payments.upsertFrom('$4', ['id'], PAYMENT_PROGRESS)}),
    new_approvals AS (${approvals.upsertFrom('$5', ['id'], APPROVAL_PROGRESS)}),
    new_counters AS (${counters.upsertFrom('$6', ['organizationId', 'name', 'windowStart', 'bucket'], ['micros', 'count'])}),
    new_decisions AS (${decisions.insertFrom('$7')}),
    new_aliases AS (${keyAliases.insertFrom('$8')}),
    new_payees AS (${knownPayees.insertFrom('$9')}),
    new_events AS (${auditEvents.insertFrom('$10')}),
    new_mandates AS (${mandates.upsertFrom('$11', ['id'], MANDATE_PROGRESS)}),
    new_notices AS (${notices.insertFrom('$12')} ON CONFLICT DO NOTHING)
  UPDATE ledgers SET audit_sequence = $2::text::bigint, audit_head = $3 WHERE organization_id = $1`,
}

/** Writes every change in one statement, and tells whether there was any. */
export async function writeBooks(sql: Sql, books: Books): Promise<boolean> {
  const rows = [
    payments.encode(books.payments.changed),
    approvals.encode(books.approvals.changed),
    counters.encode(books.counters.changed),
    decisions.encode(books.decisions),
    keyAliases.encode(books.keys.addedAliases),
    knownPayees.encode(books.addedPayees),
    auditEvents.encode(books.chain.added),
    mandates.encode(books.mandates.changed),
    notices.encode(books.notices.values()),
  ]
  if (rows.every((list) => list === '[]')) return false
  await sql(WRITE, [books.organizationId, books.chain.sequence.toString(), books.chain.head, ...rows])
  return true
}
