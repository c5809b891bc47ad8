import pg from 'pg'
import { OPERATOR } from '@/core/audit'
import { fault } from '@/core/errors'
import { DAY_MS } from '@/core/time'
import { runLocked } from '@/ledger/transaction'
import { createDatabase, type Queries } from '@/platform/database'
import { decrypt, encrypt } from '@/platform/encryption'
import { migrate } from '@/platform/migrate'
import { secretCheckOf } from '@/platform/secrets'
import { wrongSecret } from '../open-services'
import { ENCRYPTED_COLUMNS, type EncryptedColumn, readEncrypted } from './encrypted-columns'
import { encryptNonceKey, nonceKeyOf } from './nonce-key'

export interface SecretChange {
  from: string
  to: string
}

/** Moves a database to another secret, in one transaction. A change that has been made already is not made again. */
export async function changeSecret(databaseUrl: string, change: SecretChange): Promise<void> {
  await migrate(databaseUrl)
  // One connection, so that any other is someone else's.
  const pool = new pg.Pool({ connectionString: databaseUrl, max: 1, options: '-c timezone=UTC' })
  pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined))
  await createDatabase(pool)
    .$transaction((db) => changeIn(db, change), { maxWait: 10_000, timeout: DAY_MS })
    .finally(() => pool.end())
}

async function changeIn(db: Queries, change: SecretChange): Promise<void> {
  // A server that starts from now on waits here, and then finds that its secret no longer fits.
  await db.$executeRaw`LOCK TABLE installation`
  const installation = await db.installation.findFirst()
  if (installation?.secretCheck === secretCheckOf(change.to)) return
  if (installation?.secretCheck !== secretCheckOf(change.from)) throw wrongSecret()
  await requireAlone(db)

  for (const column of ENCRYPTED_COLUMNS) await encryptAgain(db, column, change)
  const encryptedNonceKey = encryptNonceKey(change.to, nonceKeyOf(change.from, installation))
  await db.installation.updateMany({ data: { secretCheck: secretCheckOf(change.to), encryptedNonceKey } })
  await db.session.deleteMany()
  for (const { id } of await db.organization.findMany({ select: { id: true } })) {
    await runLocked(
      db,
      id,
      (time) => time,
      (tx) => {
        tx.settingsChanged()
        return Promise.resolve(tx.audit({ type: 'organization.secret_changed', actor: OPERATOR, subjectId: id }))
      },
    )
  }
}

/** A server that went on would store values that the new secret cannot read. */
async function requireAlone(db: Queries): Promise<void> {
  // A connection that has just been closed is listed a moment longer.
  for (let tries = 0; tries < 10; tries++) {
    const others = await db.$queryRaw<unknown[]>`
      SELECT pid FROM pg_stat_activity
      WHERE datname = current_database() AND usename = session_user AND backend_type = 'client backend' AND pid <> pg_backend_pid()`
    if (others.length === 0) return
    await db.$executeRaw`SELECT pg_sleep(0.1), pg_stat_clear_snapshot()`
  }
  const message = 'The database is in use, and the secret was not changed. Stop every server and indexer first.'
  throw fault('conflict', 'database_in_use', message)
}

async function encryptAgain(db: Queries, stored: EncryptedColumn, { from, to }: SecretChange): Promise<void> {
  const { table, column } = stored
  const read = (value: string, boundTo: string): string => {
    try {
      return decrypt(from, value, boundTo)
    } catch (cause) {
      const message = `A value in ${table}.${column} is damaged (${boundTo}), and the secret was not changed.`
      throw fault('conflict', 'value_damaged', message, cause)
    }
  }
  for await (const page of readEncrypted(db, stored)) {
    await db.$executeRawUnsafe(
      `UPDATE ${table} t SET ${column} = new.value FROM unnest($1::text[], $2::text[]) AS new(place, value)
       WHERE t.ctid = new.place::tid AND t.ctid = ANY ($1::text[]::tid[])`,
      page.map(({ place }) => place),
      page.map(({ value, boundTo }) => encrypt(to, read(value, boundTo), boundTo)),
    )
  }
}
