import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { connect } from '@/platform/connect'
import { createGeneralPool, createPaymentsPool } from '@/platform/database'
import { createLog } from '@/platform/log'
import { migrate } from '@/platform/migrate'
import { readSettings } from '@/platform/settings'
import { listen } from '@/sandbox/listen'
import { createEmptyDatabase } from '@/testing/database'
import { addAgent, startTestServer } from '@/testing/factories'
import { temporaryFolder } from '@/testing/folder'
import { runSql } from '@/testing/sql'
import { findPgBouncer } from '../../../scripts/build/pgbouncer.mjs'
import { loadBackup, writeBackup } from '../backup/backup'
import { openServices } from '../open-services'
import { run } from '../testing/command'
import { changeOwner, postgresAccount, processOptions } from './account'

/** A real PgBouncer with its default settings and these, in front of an empty database. */
async function startPooler(...settings: string[]) {
  const program = findPgBouncer()
  if (!program) throw new Error('These tests need PgBouncer. Install the package pgbouncer.')
  const { url: directUrl, drop } = await createEmptyDatabase()
  onTestFinished(drop)
  const direct = new URL(directUrl)
  const free = await listen(() => undefined)
  await free.stop()
  const { port } = new URL(free.url)

  const folder = temporaryFolder()
  writeFileSync(join(folder, 'users'), `"${direct.username}" "${direct.password}"\n`)
  const own = [`listen_port = ${port}`, 'listen_addr = 127.0.0.1', 'unix_socket_dir =', `auth_file = ${folder}/users`]
  const databases = ['[databases]', `* = host=127.0.0.1 port=${direct.port}`]
  const lines = [...databases, '[pgbouncer]', 'auth_type = scram-sha-256', ...own, ...settings]
  writeFileSync(join(folder, 'pgbouncer.ini'), `${lines.join('\n')}\n`)
  changeOwner(postgresAccount(), folder)
  const pooler = spawn(program, [join(folder, 'pgbouncer.ini')], processOptions(postgresAccount()))
  const ended = once(pooler, 'close')
  onTestFinished(async () => void (pooler.kill('SIGKILL') && (await ended)))
  let log = ''
  pooler.stderr.on('data', (chunk) => (log += chunk))
  await expect.poll(() => log).toContain('process up')
  return { url: Object.assign(new URL(direct), { port, search: '' }).href, directUrl }
}

const SECRET = { BUDGETBRAKE_SECRET: 's'.repeat(32) }

test.each([
  ['pool_mode = transaction'],
  ['pool_mode = transaction', 'server_round_robin = 1'],
  ['pool_mode = transaction', 'default_pool_size = 1'],
  ['pool_mode = transaction', 'ignore_startup_parameters = options,statement_timeout,lock_timeout'],
  ['pool_mode = statement'],
])('a pooler is refused with %s %s, before anything is done', async (...settings) => {
  const { url, directUrl } = await startPooler(...settings)
  for (const others of [0, 2, 3]) {
    // So that the pooler has this many connections to choose from.
    await Promise.all(Array.from({ length: others }, () => runSql(url, 'SELECT pg_sleep(0.1)')))
    await expect(migrate(url)).rejects.toMatchObject({ code: 'transaction_pooler' })
  }
  expect(await runSql(directUrl, `SELECT FROM pg_tables WHERE schemaname = 'public'`)).toEqual([])
})

test('the server, the indexer and the commands name a transaction pooler as the cause', async () => {
  const { url } = await startPooler('pool_mode = transaction')
  const commands = [['serve', '--port', '0'], ['indexer'], ['verify'], ['backup', join(temporaryFolder(), 'books')]]
  // Together, since a pooler that others use must be recognized too.
  for (const ended of await Promise.all(commands.map((command) => run(command, { DATABASE_URL: url, ...SECRET }))))
    expect(ended).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^budgetbrake: .*pooler in transaction.*\n$/),
    })
})

test('behind a session pooler, payments, a backup and a restore work', async () => {
  const [{ url }, empty] = [await startPooler('pool_mode = session'), await startPooler('pool_mode = session')]
  await (await openServices(readSettings({ DATABASE_URL: url, ...SECRET }))).close()
  const server = await startTestServer({ DATABASE_URL: url, ...SECRET })
  onTestFinished(server.stop)
  expect(await (await addAgent(server)).authorize()).toMatchObject({ decision: 'allow' })

  const file = join(temporaryFolder(), 'books')
  await writeBackup(url, file)
  await loadBackup(empty.url, file)
  expect(await runSql(empty.directUrl, 'SELECT FROM payments')).toHaveLength(1)
})

test("behind a session pooler, a pool's limits hold, and long work is not cut", async () => {
  const { url } = await startPooler('pool_mode = session')
  const payments = createPaymentsPool(url, createLog('silent'))
  expect((await payments.query('SHOW lock_timeout').finally(() => payments.end())).rows).toEqual([
    { lock_timeout: '5s' },
  ])
  const general = createGeneralPool(url, createLog('silent'), { silenceMs: 1000 })
  expect((await general.query('SELECT pg_sleep(3)').finally(() => general.end())).rowCount).toBe(1)
})

test('a session pooler with no connection to spare is named', async () => {
  const { url } = await startPooler('pool_mode = session', 'default_pool_size = 1')
  await expect(connect(url)).rejects.toThrow('a pooler, that may have no connection to spare')
})
