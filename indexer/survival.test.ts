import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { packageRoot } from '@/platform/package-root'
import { startFailoverRelay } from '@/platform/testing/failover'
import { OTHER_PAY_TO } from '@/testing/challenges'
import { temporaryFolder } from '@/testing/folder'
import { GENEROUS, payMany } from './testing/bulk'
import { type Behaviour, flaky, honest, rangeLimit, RPC_KEY, startProxy, TEN_BLOCKS } from './testing/rpc-proxy'
import { CENT, startWorld, type World } from './testing/world'

/** The built command, as an operator runs it. */
function spawnIndexer(world: World, rpcUrl: string, output: string[], settings = {}) {
  const env = {
    ...world.server.environment,
    ...settings,
    BUDGETBRAKE_RPC_BASE_SEPOLIA: rpcUrl,
    BUDGETBRAKE_LOG_LEVEL: 'debug',
    NODE_ENV: 'production',
  } as const
  const cwd = temporaryFolder()
  const child = spawn(process.execPath, [join(packageRoot(), 'dist', 'cli.js'), 'indexer', '--data', cwd], { env, cwd })
  child.stderr.on('data', (text) => output.push(String(text)))
  const exited = once(child, 'exit')
  const kill = (signal: NodeJS.Signals = 'SIGKILL') => (child.kill(signal), exited)
  onTestFinished(async () => void (await kill()))
  return kill
}

const ORDEALS: Record<string, { behave?: () => Behaviour; kills?: boolean; reorg?: boolean; indexers?: number }> = {
  'nothing amiss': {},
  'kill -9': { kills: true },
  'a reorg': { reorg: true },
  'a 10-block log range': { behave: () => rangeLimit(10, TEN_BLOCKS) },
  'a failing RPC': { behave: () => flaky(17) },
  'all of it, with two indexers at once': {
    behave: () => rangeLimit(10, TEN_BLOCKS, flaky(23)),
    kills: true,
    reorg: true,
    indexers: 2,
  },
}

test.each(Object.keys(ORDEALS))('the books end the same after %s', { timeout: 300_000 }, async (name) => {
  const { behave, kills, reorg, indexers = 1 } = ORDEALS[name]!
  const world = await startWorld({ confirmationSeconds: 1 })
  const { chain, db } = world
  const agent = await world.addFundedAgent({ policy: GENEROUS })
  const other = await world.addFundedAgent()
  const [unused, cancelled, twisted, late] = await Promise.all(
    [agent, agent, agent, other].map((who) => world.allow(who)),
  )
  const bulk = kills ? 400 : 20
  await payMany(world, agent, bulk)
  await chain.client.mine({ blocks: 25, interval: 0 })
  await world.cancel(cancelled!)
  await world.spend(twisted!, { to: OTHER_PAY_TO, value: 3n * CENT })

  const output: string[] = []
  const proxy = await startProxy(chain.rpcUrl, behave?.() ?? honest)
  const start = () => Array.from({ length: indexers }, () => spawnIndexer(world, proxy.url, output))
  let running = start()
  const restart = async () => {
    await Promise.all(running.map((kill) => kill()))
    running = start()
  }
  const settled = () => db.payment.count({ where: { status: 'settled' } })
  if (kills) {
    // In the midst of booking: it has written its cursor and waits for a payment's row, which this transaction holds.
    const last = await db.payment.findFirstOrThrow({ orderBy: { createdAt: 'desc' } })
    const blocked = `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE 'WITH new_%'`
    await db.$transaction(
      async (tx) => {
        await tx.$executeRaw`SET LOCAL idle_in_transaction_session_timeout = 0`
        await tx.$executeRaw`SELECT FROM payments WHERE id = ${last.id} FOR UPDATE`
        await expect.poll(async () => (await world.services.pool.query(blocked)).rowCount).toBeGreaterThan(0)
        await restart()
      },
      { timeout: 120_000 },
    )
  }
  await world.becomes(twisted!, 'expired')

  if (reorg) {
    const undo = await world.forkPoint()
    await world.spend(unused!)
    await world.spend(late!)
    await chain.transfer(other.walletKey, OTHER_PAY_TO, 50n * CENT)
    await expect.poll(world.transfers).toHaveLength(2)
    // Its wallet has a cursor of its own, which can be behind the other's.
    await world.becomes(unused!, 'settled')
    await undo()
  }
  await chain.transfer(other.walletKey, OTHER_PAY_TO, 2n * CENT)
  await chain.client.mine({ blocks: 25, interval: 0 })
  await world.spend(late!)
  if (kills) await restart()
  await world.skipSeconds(400)

  await world.becomes(unused!, 'expired')
  await expect.poll(world.transfers).toMatchObject([
    { agentId: agent.id, amountMicros: 3n * CENT },
    { agentId: other.id, amountMicros: 2n * CENT },
  ])
  await expect.poll(settled).toBe(bulk + 1)
  expect(await Promise.all([cancelled!, late!].map(world.statusOf))).toEqual(['expired', 'settled'])
  expect(await world.audited('payment.settled')).toHaveLength(bulk + (reorg ? 3 : 1))
  expect(await world.audited('payment.out_of_policy')).toHaveLength(reorg ? 3 : 2)
  expect(await chain.balanceOf(OTHER_PAY_TO)).toBe(5n * CENT)
  await world.expectBooksToMatchChain(agent)
  await world.expectToReconcile(agent)
  await world.expectBooksToMatchChain(other)
  expect(output.join('')).not.toContain(RPC_KEY)
})

test('a failover that leaves its connections mute is logged, and the indexer goes on and can be stopped', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const paid = await world.allow(agent)
  await world.spend(paid)
  const relay = await startFailoverRelay(world.server.environment.DATABASE_URL)
  // In the midst of booking, with the organization's lock held.
  relay.failOverAt('new_payments')
  const output: string[] = []
  const kill = spawnIndexer(world, world.chain.rpcUrl, output, { DATABASE_URL: relay.url })

  await world.becomes(paid, 'settled')
  expect(output.join('')).toMatch(/went mute[^]*A job of the indexer failed/)
  expect(await world.audited('payment.settled')).toHaveLength(1)
  await world.expectBooksToMatchChain(agent)
  await expect.poll(world.problem).toBeNull()

  relay.goDown()
  expect(await kill('SIGTERM')).toEqual([0, null])
})

test('a reorg of more payments than one transaction takes is undone whole', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent({ policy: GENEROUS })
  const reorg = await world.forkPoint()
  await payMany(world, agent, 500)
  const count = (status: 'settled' | 'expired') => world.db.payment.count({ where: { status } })
  world.index()
  world.index()
  await expect.poll(() => count('settled')).toBe(500)

  await reorg()
  await world.skipSeconds(400)
  await expect.poll(() => count('expired')).toBe(500)
  expect(await world.audited('payment.reopened')).toHaveLength(500)
  await world.expectBooksToMatchChain(agent)
  await world.expectToReconcile(agent)
})
