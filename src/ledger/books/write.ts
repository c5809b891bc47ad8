import { capturesOf } from '../cards/captures'
import type { Books } from './books'
import type { Statement } from './sql'
import type { Table } from './table'
import * as tables from './tables'

function change<Row>(table: Table<Row>, rows: Iterable<Row>): { table: Table<Row>; rows: string } {
  return { table, rows: table.encode(rows) }
}

/** The one statement that stores every change, if there is any. It opens no table that it has nothing for. */
export function writeOf(books: Books): [Statement, string[]] | undefined {
  const captures = [...books.cardRecords.changed].flatMap((record) => capturesOf(record, books.now))
  const changes = [
    change(tables.payments, books.payments.changed),
    change(tables.approvals, books.approvals.changed),
    change(tables.mandates, books.mandates.changed),
    change(tables.cardRecords, books.cardRecords.changed),
    change(tables.cardCaptures, captures),
    change(tables.refunds, books.refunds.changed),
    change(tables.counters, books.counters.changed),
    change(tables.decisions, books.decisions),
    change(tables.blocks, books.blocks),
    change(tables.keyAliases, books.keys.addedAliases.values()),
    change(tables.knownPayees, books.addedPayees),
    change(tables.notices, books.notices.values()),
    change(tables.auditEvents, books.chain.added),
  ]
  const written = changes.filter(({ rows }) => rows !== '[]')
  if (written.length === 0) return undefined
  const steps = written.map(({ table }, index) => `new_${table.name} AS (${table.writeFrom(`$${index + 4}`)})`)
  const statement = {
    name: `write-${changes.map(({ rows }) => Number(rows !== '[]')).join('')}`,
    text: `WITH ${steps.join(', ')} UPDATE ledgers SET audit_sequence = $2::text::bigint, audit_head = $3 WHERE organization_id = $1`,
  }
  return [
    statement,
    [books.organizationId, books.chain.sequence.toString(), books.chain.head, ...written.map(({ rows }) => rows)],
  ]
}
