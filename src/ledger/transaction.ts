import { fault } from '@/core/errors'
import type { Queries } from '@/platform/database'
import type { AuditEntry } from './books/audit-chain'
import { Books } from './books/books'
import { type Clock, LOCK, type LockRow, toLocked } from './books/lock'
import { SettingsCache } from './books/settings'
import { sqlIn } from './books/sql'
import { writeOf } from './books/write'

/** A transaction that holds one organization's lock. Make no network call in it. */
export interface LedgerTx {
  organizationId: string
  now: Date
  /** For settings and transfers. Payments, approvals, known payees and counters change through `books`. */
  db: Queries
  books: Books
  audit(entry: AuditEntry): void
  /** Has every server read the organization's settings again before its next decision. */
  settingsChanged(): void
}

export type Work<Result> = (tx: LedgerTx) => Promise<Result>

export async function runLocked<Result>(
  db: Queries,
  organizationId: string,
  clock: Clock,
  work: Work<Result>,
): Promise<Result> {
  const sql = sqlIn(db)
  const row = await sql<LockRow>(LOCK, [organizationId]).catch((cause: unknown) => {
    throw fault('busy', 'busy', 'The ledger is busy or out of reach, and nothing was changed. Try again.', cause)
  })
  const locked = toLocked(organizationId, row, clock)
  // Not the process's cache: this transaction may change settings and then fail.
  const books = new Books(sql, locked, new SettingsCache(organizationId, locked.settingsVersion))
  let settingsChanges = 0
  const result = await work({
    organizationId,
    now: locked.now,
    db,
    books,
    audit: (entry) => books.audit(entry),
    settingsChanged: () => settingsChanges++,
  })
  const write = writeOf(books)
  if (write) await sql(...write)
  if (settingsChanges > 0)
    await db.ledger.update({ where: { organizationId }, data: { settingsVersion: { increment: 1 } } })
  return result
}
