import { generatePrivateKey, privateKeyToAddress } from 'viem/accounts'
import { expect, test } from 'vitest'
import { HOUR_MS } from '@/core/time'
import { OTHER_PAY_TO } from '@/testing/challenges'
import { startProxy, withoutLogs, honest } from './testing/rpc-proxy'
import { CENT, FUNDS, startWorld } from './testing/world'

test('a payment settles without a receipt, once its block is as deep as the confirmation depth', async () => {
  const world = await startWorld({ confirmationSeconds: 120 })
  await world.skipSeconds(200)
  const agent = await world.addFundedAgent()
  const paid = await world.allow(agent)
  const transaction = await world.spend(paid)
  world.index()
  await expect.poll(() => world.db.chainStatus.count({ where: { caughtUpAt: { not: null } } })).toBe(1)
  expect(await world.statusOf(paid)).toBe('authorized')

  await world.skipSeconds(120)
  await world.becomes(paid, 'settled')
  const { blockNumber } = await world.chain.client.getTransactionReceipt({ hash: transaction })
  const settledAt = new Date(Number((await world.chain.client.getBlock({ blockNumber })).timestamp) * 1000)
  expect(await world.payment(paid)).toMatchObject({ transaction, blockNumber, settledAt, settledAfterRelease: false })
  expect(await world.db.wallet.findFirst()).toMatchObject({ balanceMicros: FUNDS - CENT })
  expect(await world.transfers()).toEqual([])
  await world.expectBooksToMatchChain(agent)
})

test("budget returns by the chain's clock and never by the ledger's, and is counted again if the money moves after all", async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const [unused, refused] = [await world.allow(agent), await world.allow(agent)]
  await agent.api.reportReceipt.mutate({ intentId: refused.intentId, outcome: 'answered', httpStatus: 402 })
  world.index()
  await world.caughtUp()
  world.server.clock.aheadMs = HOUR_MS
  await world.skipSeconds(200)
  await world.caughtUp()
  expect(await world.counted(agent)).toBe(2n * CENT)

  await world.skipSeconds(100)
  await world.becomes(unused, 'expired')
  await world.becomes(refused, 'failed')
  await world.expectBooksToMatchChain(agent)

  await world.spend(unused, { validBefore: 2n ** 40n })
  await world.becomes(unused, 'settled')
  expect(await world.payment(unused)).toMatchObject({ settledAfterRelease: true })
  await world.expectBooksToMatchChain(agent)
})

test('a nonce that is cancelled or used on other terms gives its budget back, and one of another wallet does not', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const walletKey = generatePrivateKey()
  const neighbour = await world.addFundedAgent({ organizationId: agent.organizationId, walletKey })
  const allow = () => world.allow(agent)
  const [cancelled, otherPayee, otherAmount, nothing, copied] = await Promise.all([
    allow(),
    allow(),
    allow(),
    allow(),
    allow(),
  ])
  world.index()
  await world.spend(copied, { from: privateKeyToAddress(walletKey) }, walletKey)
  await world.cancel(cancelled)
  await world.spend(otherPayee, { to: OTHER_PAY_TO })
  await world.spend(otherAmount, { value: 3n * CENT })
  await world.spend(nothing, { value: 0n })

  for (const released of [cancelled, otherPayee, otherAmount, nothing]) await world.becomes(released, 'expired')
  const causes = (await world.audited('payment.expired')).map(({ data }) => (data as { cause: string }).cause)
  expect(causes).toEqual(['cancelled', ...Array(3).fill('nonce_used_on_other_terms')])
  expect(await world.transfers()).toMatchObject([
    { agentId: neighbour.id, amountMicros: CENT },
    { agentId: agent.id, amountMicros: CENT, payTo: OTHER_PAY_TO },
    { agentId: agent.id, amountMicros: 3n * CENT },
  ])
  expect(await world.statusOf(copied)).toBe('authorized')
  await world.spend(copied)
  await world.becomes(copied, 'settled')
  await world.expectBooksToMatchChain(agent)
})

test('a spent or cancelled nonce whose log a node hides stays reserved until the log is found', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const [spent, cancelled, unused] = [await world.allow(agent), await world.allow(agent), await world.allow(agent)]
  await world.spend(spent)
  await world.cancel(cancelled)
  await world.skipSeconds(400)
  const proxy = await startProxy(world.chain.rpcUrl, withoutLogs)
  world.index([proxy.url])

  await world.becomes(unused, 'expired')
  await expect.poll(world.problem).toMatch(/leaves out logs/)
  expect(await world.counted(agent)).toBe(2n * CENT)

  proxy.behave = honest
  await world.becomes(spent, 'settled')
  await world.becomes(cancelled, 'expired')
  await expect.poll(world.problem).toBeNull()
  await world.expectBooksToMatchChain(agent)
})

test('a hidden cancellation, which no balance shows, is found on another URL', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const cancelled = await world.allow(agent)
  const proxy = await startProxy(world.chain.rpcUrl)
  world.index([proxy.url, world.chain.rpcUrl])
  await world.caughtUp()
  proxy.behave = withoutLogs
  await world.cancel(cancelled)
  await world.caughtUp()
  expect(await world.statusOf(cancelled)).toBe('authorized')
  await world.skipSeconds(400)
  await world.becomes(cancelled, 'expired')
  expect(await world.audited('payment.expired')).toMatchObject([{ data: { cause: 'cancelled' } }])
})

test('an answer with our nonce but not its transfer gives no budget back, and one with only the transfer is put right', async () => {
  const world = await startWorld()
  const agent = await world.addFundedAgent()
  const paid = await world.allow(agent)
  await world.spend(paid)
  let keep = (log: { data: string }) => log.data === '0x'
  const proxy = await startProxy(world.chain.rpcUrl, async (call, forward) => {
    const reply = await forward()
    return call.method === 'eth_getLogs' ? { result: reply.result.filter(keep) } : reply
  })
  world.index([proxy.url])
  await expect.poll(world.problem).toMatch(/a missing log/)
  expect(await world.statusOf(paid)).toBe('authorized')

  keep = (log) => log.data !== '0x'
  await expect.poll(world.transfers).toHaveLength(1)
  keep = () => true
  await world.skipSeconds(400)
  await world.becomes(paid, 'settled')
  expect(await world.transfers()).toEqual([])
  await world.expectBooksToMatchChain(agent)
})

test('an organization whose books cannot be written holds no other back', async () => {
  const world = await startWorld()
  const [stuck, stuckToo, agent] = [
    await world.addFundedAgent(),
    await world.addFundedAgent(),
    await world.addFundedAgent(),
  ]
  const [waiting, paid, unused] = [await world.allow(stuck), await world.allow(agent), await world.allow(agent)]
  const lapsing = await world.allow(stuckToo)
  await world.spend(waiting)
  await world.spend(paid)
  const { ledger } = world.services
  const refusing = new Set([stuck.organizationId, stuckToo.organizationId])
  const record: typeof ledger.record = (id, work) =>
    refusing.has(id) ? Promise.reject(new Error('lock timeout')) : ledger.record(id, work)
  world.index(undefined, { ...world.services, ledger: { ...ledger, record } })
  await world.becomes(paid, 'settled')
  await world.skipSeconds(400)
  await world.becomes(unused, 'expired')
  await expect.poll(world.problem).toMatch(/cannot write the books/)

  refusing.clear()
  await world.becomes(waiting, 'settled')
  await world.becomes(lapsing, 'expired')
})
