import { setTimeout as sleep } from 'node:timers/promises'
import { pino } from 'pino'
import { expect, test, vi } from 'vitest'
import { BASE } from '@/chains/networks'
import { OTHER_PAY_TO } from '@/testing/challenges'
import {
  type Behaviour,
  blocksAsked,
  honest,
  prunedBefore,
  rangeLimit,
  type Reply,
  RPC_KEY,
  startProxy,
  TEN_BLOCKS,
} from './testing/rpc-proxy'
import { CENT, FUNDS, startWorld } from './testing/world'

const refusal = (status: number, code: number, message: string): Reply => ({ status, error: { code, message } })

test('each way of refusing a range is learned, and the blocks are still all read', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const providers: [blocks: number, Reply, mostRefusals: number][] = [
    [20, refusal(413, -32614, 'eth_getLogs is limited to a 20 range'), 1],
    [10, TEN_BLOCKS, 1],
    [15, refusal(200, -32602, 'range 60 exceeds limit of 15'), 1],
    [24, refusal(200, -32701, 'exceed maximum block range: 25'), 2],
    [12, refusal(200, -32005, 'query returned more than 10000 results'), 6],
    [12, refusal(500, -32020, 'backend response too large'), 6],
  ]
  for (const [blocks, reply, mostRefusals] of providers) {
    const paid = await world.allow(agent)
    await world.chain.client.mine({ blocks: 60, interval: 0 })
    await world.spend(paid)
    const proxy = await startProxy(world.chain.rpcUrl, rangeLimit(blocks, reply))
    const stop = world.index([proxy.url])
    await world.becomes(paid, 'settled')
    await stop()
    const refused = proxy.calls.filter((call) => call.method === 'eth_getLogs' && blocksAsked(call) > blocks)
    expect(refused.length).toBeGreaterThan(0)
    expect(refused.length).toBeLessThanOrEqual(mostRefusals)
  }
  await world.expectBooksToMatchChain(agent)
})

test('a range that keeps failing is narrowed, whatever the failure says', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const failures: (Reply | 'drop')[] = [
    { status: 504, html: '<h1>Gateway Timeout</h1>' },
    { status: 503 },
    { html: '<h1>Just a moment</h1>' },
    'drop',
    refusal(200, -32603, 'internal error'),
    { result: null },
    refusal(200, -32602, 'block range extends beyond current head block'),
  ]
  for (const failure of failures) {
    const paid = await world.allow(agent)
    await world.chain.client.mine({ blocks: 12, interval: 0 })
    await world.spend(paid)
    const proxy = await startProxy(world.chain.rpcUrl, rangeLimit(5, failure))
    const stop = world.index([proxy.url])
    await world.becomes(paid, 'settled')
    await stop()
  }
  await world.expectBooksToMatchChain(agent)
})

test('an outage of the logs does not leave the range narrow', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const paid = await world.allow(agent)
  await world.chain.client.mine({ blocks: 60, interval: 0 })
  await world.spend(paid)
  const proxy = await startProxy(world.chain.rpcUrl, rangeLimit(0, { status: 503 }))
  world.index([proxy.url])
  await expect.poll(world.problem).toMatch(/HTTP 503/)
  const lengths = () => proxy.calls.filter(({ method }) => method === 'eth_getLogs').map(blocksAsked)
  await expect.poll(lengths).toContain(1)

  proxy.behave = honest
  await world.becomes(paid, 'settled')
  proxy.calls.length = 0
  await world.chain.client.mine({ blocks: 200, interval: 0 })
  await expect.poll(() => Math.max(...lengths())).toBeGreaterThan(10)
  await world.expectBooksToMatchChain(agent)
})

test('a rate limit slows the indexer down, and an old node without times in its logs will do', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const paid = await world.allow(agent)
  const hash = await world.spend(paid)
  await world.skipSeconds(50)
  let lastAt = 0
  const proxy = await startProxy(world.chain.rpcUrl, async (call, forward) => {
    if (Date.now() - lastAt < 100) return refusal(200, -32016, 'over rate limit')
    lastAt = Date.now()
    const reply = await forward()
    if (call.method === 'eth_getLogs') for (const log of reply.result) delete log.blockTimestamp
    return reply
  })
  world.index([proxy.url])
  await world.becomes(paid, 'settled')
  const { timestamp } = await world.chain.client.getBlock({
    blockHash: (await world.chain.client.getTransaction({ hash })).blockHash,
  })
  expect((await world.payment(paid)).settledAt).toEqual(new Date(Number(timestamp) * 1000))
})

test('a URL of another chain is never read, and no key reaches the log or the status', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const paid = await world.allow(agent)
  await world.spend(paid)
  const wrong = await startProxy(world.chain.rpcUrl, (call, forward) =>
    call.method === 'eth_chainId' ? { result: '0x2105' } : forward(),
  )
  const chatty = await startProxy(world.chain.rpcUrl, () => refusal(401, -32000, `bad key ${RPC_KEY}`))
  const dropping = await startProxy(world.chain.rpcUrl, () => 'drop')
  const lines: string[] = []
  const log = pino({ level: 'debug' }, { write: (line) => lines.push(line) })
  world.index([wrong.url, chatty.url, dropping.url], { ...world.services, log })

  await expect
    .poll(world.problem)
    .toMatch(/URL 1 serves another chain.*URL 2 answers with an error.*URL 3 cannot be reached/)
  expect((await world.problem()) + lines.join('')).not.toMatch(new RegExp(`${RPC_KEY}|127\\.0\\.0\\.1`))
  expect(lines.join('')).toMatch(/cannot be followed/)
  expect(await world.counted(agent)).toBe(CENT)

  dropping.behave = honest
  await world.becomes(paid, 'settled')
  await expect.poll(() => world.db.chainStatus.findFirst()).toMatchObject({ problem: null, problemSince: null })
  expect(new Set(wrong.calls.map(({ method }) => method))).toEqual(new Set(['eth_chainId']))
})

test('an indexer far behind needs no state of old blocks', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const [paid, unused] = [await world.allow(agent), await world.allow(agent)]
  const stop = world.index()
  await world.caughtUp()
  await stop()
  await world.spend(paid)
  await world.chain.transfer(agent.walletKey, OTHER_PAY_TO, CENT)
  await world.skipSeconds(400)
  await world.chain.client.mine({ blocks: 60, interval: 0 })
  const pruning = prunedBefore(await world.chain.client.getBlockNumber())
  world.index([(await startProxy(world.chain.rpcUrl, rangeLimit(10, TEN_BLOCKS, pruning))).url])

  await world.becomes(unused, 'expired')
  await world.expectBooksToMatchChain(agent)
})

test('a URL that gives logs but no state leaves expired payments to the next', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const [paid, unused] = [await world.allow(agent), await world.allow(agent)]
  const stateless: Behaviour = ({ method }, forward) =>
    method === 'eth_call' ? refusal(200, -32602, 'invalid params') : forward()
  const [first, second] = [
    await startProxy(world.chain.rpcUrl, stateless),
    await startProxy(world.chain.rpcUrl, () => 'drop'),
  ]
  world.index([first.url, second.url])
  await world.spend(paid)
  await world.becomes(paid, 'settled')
  await world.skipSeconds(400)
  await expect.poll(world.problem).toMatch(/URL 1 cannot tell the state/)
  expect(await world.statusOf(unused)).toBe('authorized')

  second.behave = honest
  await world.becomes(unused, 'expired')
  await world.expectBooksToMatchChain(agent)
})

test('a wallet whose old logs are pruned holds no other back', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  await world.chain.client.mine({ blocks: 20, interval: 0 })
  const proxy = await startProxy(world.chain.rpcUrl)
  world.index([proxy.url])
  await world.caughtUp()
  proxy.behave = (call, forward) =>
    call.method === 'eth_getLogs' && Number(call.params[0].fromBlock) < 10
      ? refusal(200, 4444, 'pruned history unavailable')
      : forward()
  const behind = await world.addFundedAgent()
  const [waiting, paid] = [await world.allow(behind), await world.allow(agent)]
  await world.spend(waiting)
  await expect.poll(world.problem).toMatch(/pruned/)
  await world.spend(paid)
  await world.becomes(paid, 'settled')
  expect(await world.statusOf(waiting)).toBe('authorized')

  proxy.behave = honest
  await world.becomes(waiting, 'settled')
})

test('idle wallets share their requests and take no lock, and a network without a wallet is not polled', async () => {
  const world = await startWorld()
  const agents = [await world.addFundedAgent(), await world.addFundedAgent(), await world.addFundedAgent()]
  const [proxy, base] = [await startProxy(world.chain.rpcUrl), await startProxy(world.chain.rpcUrl)]
  const { settings, ledger } = world.services
  const record = vi.spyOn(ledger, 'record')
  world.index([proxy.url], {
    ...world.services,
    settings: { ...settings, rpcUrls: { ...settings.rpcUrls, [BASE]: [base.url] } },
  })
  await world.caughtUp()
  await world.caughtUp()
  proxy.calls.length = 0
  const wallets = await world.db.wallet.findMany({ orderBy: { id: 'asc' } })
  expect(wallets).toMatchObject(agents.map(() => ({ balanceMicros: FUNDS })))
  const logRequests = () => proxy.calls.filter(({ method }) => method === 'eth_getLogs')
  await expect.poll(() => logRequests().length).toBeGreaterThan(2)
  for (const { params } of logRequests()) expect(params[0].topics[1]).toHaveLength(3)
  // The chain's own Multicall3 vouches for the cursor, so no header is read but the newest.
  expect(
    proxy.calls.filter(({ method, params }) => method === 'eth_getBlockByNumber' && params[0] !== 'latest'),
  ).toEqual([])

  await world.db.wallet.updateMany({ data: { balanceAt: await ledger.now() } })
  const settled = await world.db.wallet.findMany({ orderBy: { id: 'asc' } })
  await sleep(1500)
  expect(await world.db.wallet.findMany({ orderBy: { id: 'asc' } })).toEqual(settled)
  world.server.clock.aheadMs = 45_000
  await expect
    .poll(async () => (await world.db.wallet.findFirstOrThrow()).balanceAt!.getTime())
    .toBeGreaterThan(Date.now() + 20_000)
  expect(record).not.toHaveBeenCalled()
  expect(base.calls).toEqual([])
})
