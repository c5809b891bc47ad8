import { randomBytes } from 'node:crypto'
import { describe, test, type TestContext } from 'vitest'
import { createEmptyDatabase, createTestDatabase } from '@/testing/database'
import { runSql } from '@/testing/sql'
import { Connection } from './connection'
import { createDatabase, createGeneralPool, createPaymentsPool } from './database'
import { scheduleJob, startJobs, type Tasks } from './jobs'
import { createLog } from './log'
import { migrate } from './migrate'
import { startFailoverRelay } from './testing/failover'

const UNRESPONSIVE = 'The database has stopped answering'
const SHORT = { silenceMs: 2000 }

async function setUp({ onTestFinished }: TestContext, create = createTestDatabase) {
  const { url: directUrl, drop } = await create()
  onTestFinished(drop)
  const lines: string[] = []
  const log = createLog('warn', { write: (line) => lines.push(line) })
  return { ...(await startFailoverRelay(directUrl, onTestFinished)), directUrl, log, logged: () => lines.join('') }
}

describe.concurrent('after a failover that leaves connections mute', () => {
  test.for([
    ['general', createGeneralPool],
    ['payments', createPaymentsPool],
  ] as const)('one query of the %s pool fails and is logged, and the next ones work', async ([, create], context) => {
    const { expect } = context
    const { url, log, logged, failOver } = await setUp(context)
    const pool = create(url, log, { ...SHORT, idleTimeoutMillis: 0 })
    const fill = () => Promise.all([1, 2, 3].map(() => pool.query('SELECT pg_sleep(0.1)')))
    await fill()

    failOver()
    await expect(pool.query('SELECT')).rejects.toThrow(UNRESPONSIVE)

    expect(logged()).toContain('A database connection went mute')
    await expect.poll(() => pool.totalCount).toBe(0)
    await fill()
    await pool.end()
  })

  test.for(['BEGIN', 'pg_sleep', 'COMMIT'])("Prisma's transaction fails at its %s", async (text, context) => {
    const { expect } = context
    const { url, log, failOverAt } = await setUp(context)
    const pool = createGeneralPool(url, log, SHORT)
    const transact = () =>
      createDatabase(pool).$transaction((db) => db.$executeRaw`SELECT pg_sleep(0)`, {
        maxWait: 60_000,
        timeout: 60_000,
      })

    failOverAt(text)
    await expect(transact()).rejects.toThrow(UNRESPONSIVE)

    expect(await transact()).toBe(1)
    await pool.end()
  })

  test('a query fails when new connections are mute too', async (context) => {
    const { url, goDown } = await setUp(context)
    const client = await new Connection({ connectionString: url, ...SHORT }).connect()
    goDown()
    await context.expect(client.query('SELECT')).rejects.toThrow(UNRESPONSIVE)
  })

  test('a pool and a lone connection still close', async (context) => {
    const { url, log, failOver } = await setUp(context)
    const pool = createGeneralPool(url, log)
    const [held, lone] = [await pool.connect(), await new Connection({ connectionString: url }).connect()]
    failOver()
    const ended = Promise.all([pool.end(), lone.end()])
    held.release()
    await ended
    context.expect(pool.ended).toBe(true)
  })

  test('a migration fails', async (context) => {
    const { url, failOverAt } = await setUp(context, createEmptyDatabase)
    failOverAt('create schema if not exists')
    await context.expect(migrate(url)).rejects.toThrow(UNRESPONSIVE)
  })

  test("the job queue records a job's end later, and listens again", async (context) => {
    const { expect } = context
    const { url, directUrl, log, logged, failOverAt } = await setUp(context)
    const pool = createGeneralPool(url, log, SHORT)
    const payloads: unknown[] = []
    const jobs = await startJobs(pool, log, { send_notices: (payload) => void payloads.push(payload) } as Tasks)
    const countListeners = async () =>
      (
        await runSql(
          directUrl,
          `SELECT FROM pg_stat_activity WHERE datname = current_database() AND query ~ '^(LISTEN|SELECT$)'`,
        )
      ).length
    await expect.poll(countListeners).toBe(1)

    failOverAt('delete from "graphile_worker"')
    await scheduleJob(createDatabase(pool), 'send_notices', { job: 1 }, 0)

    await expect.poll(logged).toContain('The job queue cannot use the database')
    await expect.poll(logged).toContain('Error with notify listener')
    // Postgres still has the mute one too.
    await expect.poll(countListeners).toBe(2)
    await scheduleJob(createDatabase(pool), 'send_notices', { job: 2 }, 0)
    await expect.poll(() => payloads).toEqual([{ job: 1 }, { job: 2 }])
    await expect
      .poll(() => runSql(directUrl, `SELECT FROM graphile_worker.jobs WHERE task_identifier = 'send_notices'`))
      .toEqual([])
    await jobs.stop()
    await pool.end()
  })
})

describe.concurrent('a statement that Postgres is running', () => {
  test('outlasts the limit, and fails only once its connection is mute', async (context) => {
    const { url, log, failOver } = await setUp(context)
    const pool = createGeneralPool(url, log, SHORT)
    await pool.query('SELECT pg_sleep(6)')

    const sleeping = pool.query('SELECT pg_sleep(4)')
    setTimeout(failOver, 500)
    await context.expect(sleeping).rejects.toThrow(UNRESPONSIVE)
    await pool.end()
  })

  test('outlasts the limit when Postgres has no connection to spare for asking about it', async (context) => {
    const { directUrl } = await setUp(context)
    const username = `role_${randomBytes(8).toString('hex')}`
    await runSql(directUrl, `CREATE ROLE ${username} LOGIN PASSWORD 'password' CONNECTION LIMIT 1`)
    const url = Object.assign(new URL(directUrl), { username, password: 'password' })
    const client = await new Connection({ connectionString: url.href, ...SHORT }).connect()
    context.expect((await client.query('SELECT pg_sleep(6)')).rowCount).toBe(1)
    await client.end()
  })
})

test("a pool's settings hold whatever options the URL has", async (context) => {
  const { directUrl, log } = await setUp(context)
  const options = encodeURIComponent('-c timezone=Asia/Tokyo -c work_mem=5MB')
  const pool = createPaymentsPool(`${directUrl}&options=${options}`, log, { lock_timeout: 300 })
  const names = ['timezone', 'work_mem', 'lock_timeout', 'statement_timeout', 'enable_seqscan']
  const { rows } = await pool.query('SELECT current_setting(name) AS value FROM unnest($1::text[]) name', [names])
  context.expect(rows.map(({ value }) => value)).toEqual(['UTC', '5MB', '300ms', '10s', 'off'])
  await pool.end()
})
