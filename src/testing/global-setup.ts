import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { TestProject } from 'vitest/node'
import { migrate } from '@/platform/migrate'
import { startPrivatePostgres } from '@/server/postgres/private-postgres'
import { runSql, withDatabase } from './sql'

/** One cluster for the whole run, with a migrated database that tests clone. */
export default async function setUp(project: TestProject): Promise<() => Promise<void>> {
  const folder = mkdtempSync(join(tmpdir(), 'budgetbrake-tests-'))
  const { url, stop } = await startPrivatePostgres(folder)
  const tearDown = async (): Promise<void> => {
    await stop()
    rmSync(folder, { recursive: true })
  }
  try {
    await runSql(url, 'ALTER SYSTEM SET fsync = off')
    await runSql(url, 'SELECT pg_reload_conf()')
    await runSql(url, 'CREATE DATABASE migrated')
    await migrate(withDatabase(url, 'migrated'))
  } catch (error) {
    await tearDown()
    throw error
  }
  project.provide('postgresUrl', url)
  return tearDown
}
