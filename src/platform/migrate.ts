import { join } from 'node:path'
import { Logger, runMigrations } from 'graphile-worker'
import type pg from 'pg'
import Postgrator from 'postgrator'
import { fault } from '@/core/errors'
import { connect, readServerMajor } from './connect'
import { createCommandPool } from './database'
import { packageRoot } from './package-root'

export const OLDEST_POSTGRES_MAJOR = 15
/** The key of the advisory lock under which a schema is made or changed. */
export const MIGRATION_LOCK = `hashtext('budgetbrake.migrate')`

/** Brings the database up to this program's schema, and gives the names of the migrations that it applied. */
export async function migrate(databaseUrl: string, onProgress?: (message: string) => void): Promise<string[]> {
  const client = await connect(databaseUrl)
  // A long migration reports its progress with RAISE NOTICE.
  client.on('notice', ({ hint, message = '' }) => hint === 'progress' && onProgress?.(message))
  try {
    await checkServerVersion(client)
    // Held until the connection ends, so that servers which start together take turns.
    await client.query(`SELECT pg_advisory_lock(${MIGRATION_LOCK})`)
    refuseNewer(await migrationsBehind(client))
    await client.query('BEGIN')
    const applied = await createMigrator(client).migrate()
    await client.query('COMMIT')
    await migrateJobQueue(databaseUrl)
    return applied.map((migration) => migration.name)
  } finally {
    await client.end()
  }
}

async function migrateJobQueue(databaseUrl: string): Promise<void> {
  const pgPool = createCommandPool(databaseUrl)
  await runMigrations({ pgPool, logger: new Logger(() => () => undefined) }).finally(() => pgPool.end())
}

/** For commands that only read, and so do not migrate. */
export async function checkMigrated(databaseUrl: string): Promise<void> {
  const client = await connect(databaseUrl)
  const behind = await migrationsBehind(client).finally(() => client.end())
  refuseNewer(behind)
  if (behind > 0) throw fault('conflict', 'not_migrated', 'The database is not migrated. Run: budgetbrake migrate')
}

/** Zero when the database has this program's schema, and negative when it has a later one. */
export async function migrationsBehind(database: pg.Client | pg.Pool): Promise<number> {
  const migrator = createMigrator(database)
  return (await migrator.getMaxVersion()) - (await migrator.getDatabaseVersion())
}

/** The version of this program's schema. */
export function newestSchemaVersion(): Promise<number> {
  return createMigrator().getMaxVersion()
}

function refuseNewer(behind: number): void {
  if (behind >= 0) return
  throw fault('conflict', 'database_too_new', 'The database was migrated by a newer Budgetbrake. Upgrade this one.')
}

function createMigrator(database?: pg.Client | pg.Pool): Postgrator {
  // The pattern is a glob, in which a folder such as "apps (old)" or "[x]" would mean something else.
  const folder = join(packageRoot(), 'prisma', 'migrations').replace(/[\\*?[\]{}()]/g, '\\$&')
  return new Postgrator({
    driver: 'pg',
    migrationPattern: `${folder}/*.sql`,
    schemaTable: 'schema_versions',
    newline: 'LF',
    execQuery: database && ((query) => database.query(query)),
  })
}

async function checkServerVersion(client: pg.Client): Promise<void> {
  const major = await readServerMajor(client)
  if (major >= OLDEST_POSTGRES_MAJOR) return
  const message = `The database is Postgres ${major}, and Budgetbrake needs ${OLDEST_POSTGRES_MAJOR} or later.`
  throw fault('invalid', 'postgres_too_old', message)
}
