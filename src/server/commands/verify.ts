import { fault } from '@/core/errors'
import { forTerminal } from '@/core/terminal'
import { createLedger } from '@/ledger/ledger'
import { type Verification, verifyBooks } from '@/ledger/verify'
import { createDatabase, createGeneralPool } from '@/platform/database'
import { createLog } from '@/platform/log'
import { checkMigrated } from '@/platform/migrate'
import { RAILS } from '@/rails/services'
import { openPostgres } from '../data-folder'
import { findDataFolder } from './installation'

export async function verify(options: { data?: string }): Promise<void> {
  const postgres = await openPostgres(findDataFolder(options.data), process.env)
  const verifications = await verifyDatabase(postgres.url).finally(postgres.stop)

  console.log(verifications.map(describe).join('\n') || 'There is no organization yet.')
  if (verifications.some(({ discrepancies }) => discrepancies.length > 0)) {
    throw fault('conflict', 'books_wrong', 'The books do not add up.')
  }
}

// It writes nothing and needs no secret, so that an auditor can run it with read access alone.
async function verifyDatabase(url: string): Promise<Verification[]> {
  await checkMigrated(url)
  const pool = createGeneralPool(url, createLog('warn'))
  const db = createDatabase(pool)
  return verifyBooks({
    db,
    ledger: createLedger(pool, db, RAILS, (databaseTime) => databaseTime),
  }).finally(() => pool.end())
}

function describe({ organizationId, name, events, head, discrepancies }: Verification): string {
  const verdict = discrepancies.length === 0 ? 'ok' : 'FAILED'
  // The name is quoted and escaped: users choose it, and a terminal would obey its control characters.
  const summary = `${verdict}: ${forTerminal(JSON.stringify(name))} (${organizationId}), ${events} audit events, head ${head || 'none'}`
  return [summary, ...discrepancies].join('\n  ')
}
