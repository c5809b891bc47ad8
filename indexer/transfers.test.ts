import { setTimeout as sleep } from 'node:timers/promises'
import { generatePrivateKey, privateKeyToAddress } from 'viem/accounts'
import { expect, test } from 'vitest'
import { MAX_MICROS } from '@/core/money'
import { HOUR_MS } from '@/core/time'
import { unfreezeAgent } from '@/features/agents/freeze-agent'
import { setWallet } from '@/features/agents/set-wallet'
import { markTransferExpected } from '@/ledger/out-of-policy'
import { OTHER_PAY_TO } from '@/testing/challenges'
import { addAgent, OPERATOR } from '@/testing/factories'
import { type Behaviour, prunedBefore, rangeLimit, startProxy, TEN_BLOCKS, withoutLogs } from './testing/rpc-proxy'
import { CENT, FUNDS, startWorld } from './testing/world'

test('a transfer that goes round the policy freezes its agent, and counts against the cap until it is marked as expected', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  world.index()
  await world.chain.transfer(agent.walletKey, OTHER_PAY_TO, 0n)
  await world.chain.transfer(agent.walletKey, agent.walletAddress, CENT)
  const transaction = await world.chain.transfer(agent.walletKey, OTHER_PAY_TO, 500n * CENT)

  await expect.poll(world.transfers).toMatchObject([{ agentId: agent.id, transaction, amountMicros: 500n * CENT }])
  expect(await world.audited('payment.out_of_policy')).toMatchObject([{ data: { amountUsd: '5.00', transaction } }])
  expect(await agent.authorize()).toMatchObject({ decision: 'deny', reasons: ['frozen', 'daily_cap_exceeded'] })
  await world.expectBooksToMatchChain(agent)

  const { id } = (await world.transfers())[0]!
  const mark = () => agent.change((tx) => markTransferExpected(tx, OPERATOR, id))
  await Promise.all([mark(), mark()])
  expect(await world.audited('transfer.marked_expected')).toHaveLength(1)
  await world.expectBooksToMatchChain(agent, FUNDS - 500n * CENT)
  expect(await agent.authorize()).toMatchObject({ decision: 'deny', reasons: ['frozen'] })
  await agent.change((tx) => unfreezeAgent(tx, OPERATOR, agent))
  expect(await agent.authorize()).toMatchObject({ decision: 'allow' })
})

test("a transfer out of a shared wallet is no one agent's, and freezes them all", async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const sharer = await addAgent(world.server, {
    organizationId: agent.organizationId,
    walletKey: agent.walletKey,
    freezeOnOutOfPolicy: false,
  })
  await world.allow(agent)
  world.index()
  await world.chain.mint(agent.walletAddress, 2n ** 200n)
  await world.chain.transfer(agent.walletKey, OTHER_PAY_TO, 2n ** 199n)

  await expect.poll(world.transfers).toMatchObject([{ agentId: null, amountMicros: MAX_MICROS }])
  for (const one of [agent, sharer])
    expect(await one.authorize()).toMatchObject({ decision: 'deny', reasons: ['frozen'] })
  expect(await world.audited('agent.frozen')).toMatchObject(Array(2).fill({ actor: { type: 'indexer' } }))
  await world.caughtUp()
  expect(await world.problem()).toBeNull()
})

test.each([0, HOUR_MS, -HOUR_MS])(
  "only transfers after the registration are flagged, with the ledger's clock %i ms ahead of the chain's",
  async (aheadMs) => {
    const world = await startWorld()
    world.server.clock.aheadMs = aheadMs
    const walletKey = generatePrivateKey()
    await world.chain.mint(privateKeyToAddress(walletKey), FUNDS)
    await world.chain.transfer(walletKey, OTHER_PAY_TO, 7n * CENT)
    await sleep(5000)
    const agent = await addAgent(world.server, { walletKey })
    await world.chain.transfer(walletKey, OTHER_PAY_TO, CENT)
    await sleep(2000)
    world.index()
    await world.caughtUp()

    expect(await world.transfers()).toMatchObject([{ amountMicros: CENT }])
    expect((await world.transfers())[0]!.spentAt <= (await world.services.ledger.now())).toBe(true)
    await world.expectBooksToMatchChain(agent, FUNDS - 7n * CENT)
  },
)

test('two organizations watch one address, each for itself', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  world.index()
  await world.caughtUp()
  const other = await addAgent(world.server, { walletKey: agent.walletKey })
  const paid = await world.allow(agent)
  await world.spend(paid)

  await world.becomes(paid, 'settled')
  await expect.poll(world.transfers).toMatchObject([{ organizationId: other.organizationId, amountMicros: CENT }])
  await world.expectBooksToMatchChain(agent)
  await world.expectBooksToMatchChain(other)
})

test('a retired wallet is followed until its payments have ended, and then forgotten', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const paid = await world.allow(agent)
  await world.chain.transfer(agent.walletKey, OTHER_PAY_TO, 2n * CENT)
  await agent.change((tx) =>
    setWallet(tx, OPERATOR, { id: agent.id, address: privateKeyToAddress(generatePrivateKey()) }),
  )
  world.index()
  await world.caughtUp()
  await sleep(4000)
  await world.chain.transfer(agent.walletKey, OTHER_PAY_TO, 9n * CENT)
  await world.caughtUp()
  const followed = () => world.db.wallet.count({ where: { address: agent.walletAddress } })
  expect(await followed()).toBe(1)

  await world.spend(paid)
  await expect.poll(followed).toBe(0)
  expect(await world.statusOf(paid)).toBe('settled')
  expect(await world.transfers()).toMatchObject([{ agentId: agent.id, amountMicros: 2n * CENT }])
})

test('the balance gives away a transfer that a node hides, even behind more money coming in', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const proxy = await startProxy(world.chain.rpcUrl)
  const stop = world.index([proxy.url])
  await world.caughtUp()
  await stop()
  await world.chain.transfer(agent.walletKey, OTHER_PAY_TO, CENT)
  await world.chain.mint(agent.walletAddress, FUNDS)
  proxy.behave = withoutLogs
  world.index([proxy.url, world.chain.rpcUrl])

  await expect.poll(world.transfers).toMatchObject([{ amountMicros: CENT }])
  await world.expectBooksToMatchChain(agent, 2n * FUNDS)
  await expect.poll(() => world.db.wallet.count({ where: { loggedMicros: null } })).toBe(0)
  await world.expectToReconcile(agent)
})

const withoutOutgoing: Behaviour = (call, forward) =>
  call.method === 'eth_getLogs' && call.params[0].topics[1] ? { result: [] } : forward()

test('over many short ranges, an equal deposit hides no transfer that a node leaves out', async () => {
  const world = await startWorld()
  const { chain } = world
  const agent = await world.addFundedAgent()
  const nodes = [() => withoutLogs, (head: bigint) => prunedBefore(head, withoutOutgoing)]
  for (const [before, node] of nodes.entries()) {
    let stop = world.index()
    await world.caughtUp()
    await stop()
    await chain.transfer(agent.walletKey, OTHER_PAY_TO, CENT)
    await chain.client.mine({ blocks: 25, interval: 0 })
    await chain.mint(agent.walletAddress, CENT)
    await chain.client.mine({ blocks: 25, interval: 0 })
    const behave = rangeLimit(10, TEN_BLOCKS, node(await chain.client.getBlockNumber()))
    stop = world.index([(await startProxy(chain.rpcUrl, behave)).url, chain.rpcUrl])
    await expect.poll(world.transfers).toHaveLength(before + 1)
    await stop()
  }
  await world.expectBooksToMatchChain(agent, FUNDS + 2n * CENT)
})

test('on an idle network, missing logs, an unread balance, a new wallet and a new payment do not wait for the next poll', async () => {
  const world = await startWorld()
  const { chain, services } = world
  const first = await world.addFundedAgent()
  let stop = world.index()
  await world.caughtUp()
  await stop()
  await chain.transfer(first.walletKey, OTHER_PAY_TO, CENT)
  const hiding = await startProxy(chain.rpcUrl, withoutLogs)
  // Longer than the test may take, so that no idle poll can pass it.
  const drowsy = { ...services, settings: { ...services.settings, idlePollSeconds: 3600 } }
  stop = world.index([hiding.url, chain.rpcUrl], drowsy)
  await expect.poll(world.transfers).toHaveLength(1)
  await stop()

  await chain.mint(first.walletAddress, CENT)
  let calls = 0
  const proxy = await startProxy(chain.rpcUrl, ({ method }, forward) =>
    method === 'eth_call' && ++calls === 1 ? { error: { code: -32603, message: 'internal error' } } : forward(),
  )
  world.index([proxy.url], drowsy)
  await expect.poll(() => world.db.wallet.findFirst()).toMatchObject({ balanceMicros: FUNDS })
  const untilQuiet = () => expect.poll(() => proxy.calls.splice(0).length, { interval: 1500 }).toBe(0)
  await untilQuiet()
  const second = await world.addFundedAgent()
  await expect.poll(() => world.db.wallet.count({ where: { balanceAt: null } })).toBe(0)
  await untilQuiet()
  const paid = await world.allow(second)
  await world.spend(paid)
  await world.becomes(paid, 'settled')
})
