import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { temporaryFolder } from '@/testing/folder'
import { runSql } from '@/testing/sql'
import { startPrivatePostgres } from './private-postgres'

async function start(folder: string) {
  const postgres = await startPrivatePostgres(folder)
  onTestFinished(postgres.stop)
  return postgres
}

const serverPid = (folder: string) => parseInt(readFileSync(join(folder, 'postgres/postmaster.pid'), 'utf8'))
const answers = (url: string) =>
  runSql(url, 'SELECT').then(
    () => true,
    () => false,
  )

test('keeps its data over a restart, in a private folder with an awkward name', async () => {
  const parent = temporaryFolder()
  const folder = join(parent, `Zoë's "data" $HOME`)
  const first = await start(folder)
  await runSql(first.url, `CREATE TABLE notes AS SELECT 'año' AS text`)
  await first.stop()
  expect(await answers(first.url)).toBe(false)

  const second = await start(folder)

  expect(await runSql(second.url, 'SELECT text, length(text) FROM notes')).toEqual([{ text: 'año', length: 3 }])
  expect([parent, folder].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o700])
})

test('listens on loopback alone, asks for its password, and writes through to the disk', async () => {
  const { url } = await start(temporaryFolder())

  const names = ['fsync', 'listen_addresses', 'unix_socket_directories']
  const settings = await runSql(url, 'SELECT setting FROM pg_settings WHERE name = ANY($1) ORDER BY name', [names])
  expect(settings).toEqual([{ setting: 'on' }, { setting: '127.0.0.1' }, { setting: '' }])
  const guess = Object.assign(new URL(url), { password: 'budgetbrake' }).href
  await expect(runSql(guess, 'SELECT')).rejects.toThrow('password authentication failed')
})

test('first runs that race share one server, which the last to leave stops', async () => {
  const folder = temporaryFolder()
  const [first, second, third] = await Promise.all([start(folder), start(folder), start(folder)])
  expect([second.url, third.url]).toEqual([first.url, first.url])

  await Promise.all([first.stop(), third.stop()])
  expect(await answers(second.url)).toBe(true)

  await second.stop()
  expect(await answers(second.url)).toBe(false)
})

test('adopts the server of a process that was killed', async () => {
  const folder = temporaryFolder()
  const script = `import { startPrivatePostgres } from '@/server/postgres/private-postgres'
    console.log((await startPrivatePostgres(process.argv[1])).url)`
  const owner = spawn(process.execPath, ['--import=tsx', '--input-type=module', '--eval', script, folder])
  const url = String(await once(owner.stdout, 'data')).trim()
  owner.kill('SIGKILL')
  await once(owner, 'exit')
  expect(await answers(url)).toBe(true)

  const heir = await start(folder)
  expect(heir.url).toBe(url)

  await heir.stop()
  expect(await answers(url)).toBe(false)
})

test('a server that is killed comes back at the same address, with what it had committed', async () => {
  const folder = temporaryFolder()
  const { url } = await start(folder)
  await runSql(url, 'CREATE TABLE notes AS SELECT 1 AS id')
  const killed = serverPid(folder)

  process.kill(killed, 'SIGKILL')

  await expect.poll(async () => serverPid(folder) !== killed && (await answers(url))).toBe(true)
  expect(await runSql(url, 'SELECT id FROM notes')).toEqual([{ id: 1 }])
})

test("a copy of a running folder never leads to the original's data", async () => {
  const folder = temporaryFolder()
  const copy = join(temporaryFolder(), 'copy')
  const original = await start(folder)
  execFileSync('cp', ['-R', folder, copy])

  await expect(startPrivatePostgres(copy)).rejects.toThrow(/did not start: lock file "postmaster.pid" already exists/)
  expect(await answers(original.url)).toBe(true)
})
