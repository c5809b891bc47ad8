import { expect, test } from 'vitest'
import { addMs } from '@/core/time'
import { PATH_USD } from '@/sandbox/tempo/chain-client'
import { addMppAgent } from '@/testing/mpp'
import { type Behaviour, startProxy, withoutLogs } from './testing/rpc-proxy'
import { newAddress, PRICE, useTempo } from './testing/tempo-world'

const open = useTempo()
const SETTLED = { status: 'settled', settledAfterRelease: false }

test('an omitted payment that an equal deposit hides is not released, and its key pays no more', async () => {
  const { agent, chain, ...world } = await open()
  await world.catchUp()
  const allowed = await world.allow({ feePayer: true })
  await world.send(allowed)
  await chain.fund(agent.walletAddress, PRICE, PATH_USD)
  await world.skip(30)
  await world.catchUp((await startProxy(chain.rpcUrl, withoutLogs)).url)
  expect(await world.payment(allowed)).toMatchObject(SETTLED)
  expect(await agent.pay({}, { idempotencyKey: allowed.idempotencyKey })).toMatchObject({ error: 'already_paid' })
})

test("an omitted payment is found where the ledger's clock ran ahead for a while", async () => {
  const { server, chain, ...world } = await open()
  await world.catchUp()
  const now = server.clock.at!
  server.clock.at = addMs(now, 5000)
  const allowed = await world.allow()
  server.clock.at = now
  await world.send(allowed)
  await world.skip(40)
  await world.catchUp((await startProxy(chain.rpcUrl, withoutLogs)).url)
  expect(await world.payment(allowed)).toMatchObject(SETTLED)
})

test('a block of another fork releases no payment', async () => {
  const { chain, ...world } = await open()
  await world.catchUp()
  const allowed = await world.allow()
  await world.send(allowed)
  await world.skip(30)
  const forked: Behaviour = async (call, forward) => {
    const reply = await withoutLogs(call, forward)
    if (call.params?.[1] !== true || reply === 'drop' || reply.result.transactions.length === 0) return reply
    return { result: { ...reply.result, hash: `0x${'f'.repeat(64)}`, transactions: [] } }
  }
  await world.catchUp((await startProxy(chain.rpcUrl, forked)).url)
  expect(await world.payment(allowed)).toMatchObject({ status: 'authorized' })
  await world.catchUp()
  expect(await world.payment(allowed)).toMatchObject(SETTLED)
})

test('expired payments of several wallets share one reading of each block', async () => {
  const { server, chain, db, agent, ...world } = await open()
  const { organizationId } = agent
  const other = await addMppAgent(server, { organizationId })
  await world.catchUp()
  await Promise.all([agent.pay(), other.pay()])
  for (let block = 0; block < 10; block++) await world.skip(3)
  const { url, calls } = await startProxy(chain.rpcUrl)
  await world.catchUp(url)
  expect(await db.payment.count({ where: { organizationId, status: 'expired' } })).toBe(2)
  const read = calls.filter(({ params }) => params?.[1] === true).map(({ params }) => params[0])
  expect(read.length).toBeGreaterThan(8)
  expect(read).toEqual([...new Set(read)])
})

test("someone else's very large block holds back no release", async () => {
  const { chain, ...world } = await open()
  await world.catchUp()
  const allowed = await world.allow()
  await world.skip(25)
  const { hash } = await chain.client.getBlock()
  const filler = { hash, from: newAddress(), input: `0x${'00'.repeat(6_000_000)}` }
  const filled: Behaviour = async (call, forward) => {
    const reply = await forward()
    const isLast = call.params?.[1] === true && reply.result.hash === hash
    return isLast ? { result: { ...reply.result, transactions: [filler] } } : reply
  }
  await world.catchUp((await startProxy(chain.rpcUrl, filled)).url)
  expect(await world.payment(allowed)).toMatchObject({ status: 'expired' })
})
