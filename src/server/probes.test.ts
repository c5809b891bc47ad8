import { existsSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { connect } from '@/platform/connect'
import { readSettings } from '@/platform/settings'
import { createServices } from '@/rails/services'
import { listen } from '@/sandbox/listen'
import { createTestDatabase } from '@/testing/database'
import { runSql } from '@/testing/sql'
import { createReadiness } from './probes'

async function startProbed() {
  const { url, drop } = await createTestDatabase()
  onTestFinished(drop)
  await runSql(url, `INSERT INTO installation (id, secret_check) VALUES (1, '')`)
  const settings = { DATABASE_URL: url, BUDGETBRAKE_SECRET: 's'.repeat(32), BUDGETBRAKE_LOG_LEVEL: 'silent' }
  const services = createServices(readSettings(settings))
  const answerReadiness = createReadiness(services)
  const server = await listen((_request, response) => answerReadiness(response))
  onTestFinished(() => server.stop().then(() => services.close()))
  async function probe() {
    const response = await fetch(server.url)
    return `${response.status} ${(await response.text()).trim()}`
  }
  return { url, pool: services.pool, probe }
}

test.each([
  ['a newer', 'INSERT INTO schema_versions (version) SELECT max(version) + 1 FROM schema_versions'],
  ['an older', 'DELETE FROM schema_versions WHERE version = (SELECT max(version) FROM schema_versions)'],
])('a server is not ready on the schema of %s version', async (_, change) => {
  const { url, probe } = await startProbed()
  expect(await probe()).toBe('200 Ready')

  await runSql(url, change)
  expect(await probe()).toBe("503 The database's schema is not this version's.")
})

test('a server is not ready while the database is read-only', async () => {
  const { pool, probe } = await startProbed()
  // For the pool's one connection, which the failed write then closes.
  await pool.query('SET default_transaction_read_only = on')
  expect(await probe()).toMatch(/^503 The database is read-only/)
  await expect.poll(probe).toBe('200 Ready')
})

test.runIf(existsSync('/dev/full'))('a server is not ready while the disk takes no new file', async () => {
  const { url, pool, probe } = await startProbed()
  const [{ pid }] = (await pool.query('SELECT pg_backend_pid() AS pid')).rows
  // The first temporary file of the pool's one connection leads to the device that is always full.
  const link = `mkdir -p base/pgsql_tmp && ln -s /dev/full base/pgsql_tmp/pgsql_tmp${pid}.0`
  await runSql(url, `COPY (SELECT WHERE false) TO PROGRAM '${link}'`)
  expect(await probe()).toBe("503 The database's disk is full.")
  await expect.poll(probe).toBe('200 Ready')
})

test('a server is ready where temporary files are forbidden', async () => {
  const { pool, probe } = await startProbed()
  await pool.query('SET temp_file_limit = 0')
  expect(await probe()).toBe('200 Ready')
})

test('a server is not ready while a write hangs, and a flood of probes adds no other', async () => {
  const { url, probe } = await startProbed()
  const holder = await connect(url)
  onTestFinished(() => holder.end())
  await holder.query('BEGIN; SELECT FROM installation FOR UPDATE')
  const answers = await Promise.all(Array.from({ length: 20 }, probe))
  expect(new Set(answers)).toEqual(new Set(['503 The database did not commit a write in time.']))
  const waiting = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`
  expect((await runSql(url, waiting)).length).toBeLessThanOrEqual(1)

  await holder.query('ROLLBACK')
  await expect.poll(probe).toBe('200 Ready')
})
