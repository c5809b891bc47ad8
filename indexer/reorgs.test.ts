import { expect, test } from 'vitest'
import { markTransferExpected } from '@/ledger/out-of-policy'
import { startChain } from '@/sandbox/chain'
import { OTHER_PAY_TO } from '@/testing/challenges'
import { OPERATOR } from '@/testing/factories'
import { type Behaviour, honest, startProxy } from './testing/rpc-proxy'
import { CENT, startWorld } from './testing/world'

test('a reorg undoes the settlements, releases and transfers that it removed, and no others', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const [kept, settled, cancelled] = [await world.allow(agent), await world.allow(agent), await world.allow(agent)]
  await world.spend(kept)
  await world.chain.transfer(agent.walletKey, OTHER_PAY_TO, 2n * CENT)
  const reorg = await world.forkPoint()
  await world.spend(settled)
  await world.cancel(cancelled)
  await world.chain.transfer(agent.walletKey, OTHER_PAY_TO, 5n * CENT)
  await world.chain.transfer(agent.walletKey, OTHER_PAY_TO, 7n * CENT)
  world.index()
  await expect.poll(world.transfers).toHaveLength(3)
  const [keptTransfer, , expected] = await world.transfers()
  await agent.change((tx) => markTransferExpected(tx, OPERATOR, expected!.id))

  await reorg()
  await world.becomes(settled, 'pending_settlement')
  expect(await world.statusOf(cancelled)).toBe('submitted')
  expect(await world.transfers()).toEqual([keptTransfer])
  expect(await world.audited('payment.reopened')).toHaveLength(2)
  expect(await world.counted(agent)).toBe(5n * CENT)

  await world.spend(cancelled)
  await world.skipSeconds(400)
  await world.becomes(settled, 'expired')
  await world.becomes(cancelled, 'settled')
  await world.expectBooksToMatchChain(agent)
})

test('a release that a reorg removed reserves its budget again', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const late = await world.allow(agent)
  const reorg = await world.forkPoint()
  world.index()
  await world.skipSeconds(400)
  await world.becomes(late, 'expired')

  await reorg()
  await world.becomes(late, 'submitted')
  await world.spend(late)
  await world.becomes(late, 'settled')
  expect(await world.payment(late)).toMatchObject({ settledAfterRelease: false })
  await world.expectBooksToMatchChain(agent)
})

test('a reorg that leaves no marked block has the wallet start over', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const paid = await world.allow(agent)
  const reorg = await world.forkPoint()
  await world.spend(paid)
  world.index()
  await world.becomes(paid, 'settled')
  await world.db.blockMark.deleteMany({ where: { number: { lt: (await world.payment(paid)).blockNumber! } } })

  await reorg()
  await world.becomes(paid, 'pending_settlement')
  await world.chain.client.mine({ blocks: 1 })
  const transaction = await world.spend(paid)
  await expect.poll(() => world.payment(paid)).toMatchObject({ status: 'settled', transaction })
  await world.expectBooksToMatchChain(agent)
})

test.each([
  ['before', 'eth_getLogs'],
  ['after', 'eth_getLogs'],
  ['after', 'eth_call'],
])('a reorg just %s the answer to %s books nothing of the removed blocks', async (when, method) => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const paid = await world.allow(agent)
  const stop = world.index()
  await world.caughtUp()
  await stop()
  const reorg = await world.forkPoint()
  await world.spend(paid)
  await world.chain.client.mine({ blocks: 2, interval: 0 })
  let done: Promise<void> | undefined
  const proxy = await startProxy(world.chain.rpcUrl, async (call, forward) => {
    if (call.method !== method || done) return forward()
    const early = when === 'after' && (await forward())
    await (done = reorg())
    return early || forward()
  })
  world.index([proxy.url])
  await expect.poll(() => done !== undefined).toBe(true)
  await done
  await world.caughtUp()

  expect(await world.audited('payment.settled')).toEqual([])
  await world.spend(paid)
  await world.becomes(paid, 'settled')
  await world.expectBooksToMatchChain(agent)
})

test('logs from a fork that the node was on for a moment do not pass for quiet blocks', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const stop = world.index()
  await world.caughtUp()
  await stop()
  await world.chain.transfer(agent.walletKey, OTHER_PAY_TO, CENT)
  await world.chain.mint(agent.walletAddress, CENT)

  // From the first request for logs until a header is asked for, the node is on a fork without the two transfers.
  let fork: 'ahead' | 'on' | 'left' = 'ahead'
  const proxy = await startProxy(world.chain.rpcUrl, async ({ method, params }, forward) => {
    if (fork === 'ahead' && method === 'eth_getLogs') fork = 'on'
    if (fork !== 'on') return forward()
    if (method === 'eth_getLogs') return { result: [] }
    if (method === 'eth_call')
      return params[1].requireCanonical ? { error: { code: -32000, message: 'hash is not canonical' } } : forward()
    fork = 'left'
    return { result: { ...(await forward()).result, hash: `0x${'f'.repeat(64)}` } }
  })
  world.index([proxy.url])
  await expect.poll(world.transfers).toMatchObject([{ amountMicros: CENT }])
})

async function settledWorld() {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const paid = await world.allow(agent)
  const before = await world.chain.client.getBlockNumber()
  await world.spend(paid)
  const primary = await startProxy(world.chain.rpcUrl)
  return { world, agent, paid, before, primary }
}

const down: Behaviour = () => 'drop'

test('a fallback that lags is not a reorg', async () => {
  const { world, paid, before, primary } = await settledWorld()
  const lagging = await startProxy(world.chain.rpcUrl, ({ method, params }, forward) => {
    if (method !== 'eth_getBlockByNumber') return forward()
    if (params[0] === 'latest') return forward({ method, params: [`0x${before.toString(16)}`, false] })
    return BigInt(params[0]) > before ? { result: null } : forward()
  })
  world.index([primary.url, lagging.url])
  await world.becomes(paid, 'settled')
  primary.behave = down
  await expect.poll(world.problem).toMatch(/RPC URL 2 is behind/)
  primary.behave = honest
  await expect.poll(world.problem).toBeNull()
  expect(await world.audited('payment.reopened')).toEqual([])
})

test('a fallback on another fork undoes nothing while the first URL is briefly away', async () => {
  const { world, agent, paid, primary } = await settledWorld()
  const fork = await startChain()
  try {
    await fork.client.mine({ blocks: 100, interval: 0 })
    world.index([primary.url, fork.rpcUrl])
    await world.becomes(paid, 'settled')
    primary.behave = down
    await expect.poll(world.problem).toMatch(/RPC URL 2 is on another fork/)
    primary.behave = honest
    await expect.poll(world.problem).toBeNull()
  } finally {
    await fork.stop()
  }
  expect(await world.audited('payment.reopened')).toEqual([])
  await world.expectBooksToMatchChain(agent)
})
