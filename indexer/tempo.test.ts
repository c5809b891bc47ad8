import { expect, test } from 'vitest'
import { NETWORKS, TEMPO } from '@/chains/networks'
import { FEE_MANAGER, maxFeeOf, type TempoTerms } from '@/rails/mpp/messages/terms'
import { OUSD, PATH_USD, TEMPO_NETWORK, transferCall } from '@/sandbox/tempo/chain-client'
import { PAY_TO } from '@/testing/challenges'
import { readBlock } from './rpc/blocks'
import { Endpoint } from './rpc/endpoint'
import { readState } from './rpc/state'
import { type Behaviour, startProxy, withoutLogs } from './testing/rpc-proxy'
import { FUNDS, newAddress, PRICE, RICH, TOO_DEAR, useTempo } from './testing/tempo-world'

const open = useTempo()

/** A node that changes the results of some methods. */
const changing =
  (changes: Record<string, (result: never) => unknown>): Behaviour =>
  async (call, forward) => {
    const reply = await forward()
    return changes[call.method] ? { result: changes[call.method]!(reply.result as never) } : reply
  }
const withoutState: Behaviour = (call, forward) =>
  call.method === 'eth_call' ? { error: { code: -32000, message: 'missing trie node' } } : forward()

test('a payment settles for its price and its real fee, which a sponsored one does not have', async () => {
  const { agent, chain, db, ...world } = await open()
  const plain = await world.allow()
  const split = await world.allow({ currency: OUSD, splits: [{ recipient: newAddress(), amount: '100000' }] })
  const sponsored = await world.allow({ feePayer: true })
  const sent = [await world.send(plain), await world.send(split), await world.send(sponsored)]
  await chain.fund(agent.walletAddress, 7n, OUSD)
  await world.catchUp()

  for (const [index, allowed] of [plain, split, sponsored].entries()) {
    const feeMicros = allowed === sponsored ? 0n : sent[index]!.feeMicros
    const settled = { status: 'settled', transaction: sent[index]!.hash, feeMicros, amountMicros: PRICE + feeMicros }
    expect(await world.payment(allowed)).toMatchObject(settled)
  }
  expect(sent[0]!.feeMicros).toBeLessThan(maxFeeOf(plain.terms))
  expect(await world.transfers()).toEqual([])
  const [ousd, pathUsd] = [FUNDS + 7n - PRICE - sent[1]!.feeMicros, FUNDS - 2n * PRICE - sent[0]!.feeMicros]
  expect(await db.wallet.findMany({ where: { address: agent.walletAddress } })).toMatchObject([
    { balanceMicros: ousd + pathUsd, assetBalances: { [OUSD]: `${ousd}`, [PATH_USD]: `${pathUsd}` } },
  ])
  await world.expectBooksToMatchChain({ deposited: 7n })
})

test("a revert's fee is booked once and is never out of policy, and the price stays reserved until it expires", async () => {
  const world = await open(RICH)
  const allowed = await world.allow({ amount: `${TOO_DEAR}` })
  const { hash, feeMicros, reverted } = await world.send(allowed)
  expect(reverted).toBe(true)
  await world.catchUp()
  const { createdAt, ...payment } = await world.payment(allowed)
  expect(payment).toMatchObject({ status: 'authorized', amountMicros: TOO_DEAR, feeMicros: 0n })
  const fee = { status: 'settled', feeOfId: allowed.id, amountMicros: feeMicros, transaction: hash, createdAt }
  expect(await world.fees()).toMatchObject([fee])
  expect(await world.transfers()).toEqual([])
  await world.expectBooksToMatchChain({ reserved: TOO_DEAR })

  const again = await world.send(allowed, { gas: `${BigInt(allowed.terms.gas) - 1n}` })
  await world.skip(25)
  // Without a balance, the indexer meets both transactions again in the blocks.
  await world.catchUp((await startProxy(world.chain.rpcUrl, withoutState)).url)
  expect(await world.payment(allowed)).toMatchObject({ status: 'expired' })
  expect(await world.fees()).toMatchObject([fee])
  expect(await world.transfers()).toMatchObject([{ transaction: again.hash, payTo: FEE_MANAGER }])
  await world.expectBooksToMatchChain()
})

test('our memo on other terms is out of policy and leaves ours to land, and so is a second transaction', async () => {
  const world = await open()
  const allowed = await world.allow({ amount: '1000' })
  const { terms } = allowed
  const [ours] = terms.transfers
  const others: Partial<TempoTerms>[] = [
    { transfers: [{ ...ours, amount: '999' }] },
    { transfers: [{ ...ours, to: newAddress() }] },
    { transfers: [ours, { to: ours.to, amount: '5' }] },
    { token: OUSD },
    { validBefore: terms.validBefore + 1 },
    { maxFeePerGas: '900000000000', maxPriorityFeePerGas: '800000000000' },
  ]
  const expected = []
  for (const changes of others) {
    const { hash: transaction, feeMicros } = await world.send(allowed, changes)
    const { token: asset, transfers } = { ...terms, ...changes }
    const moves = [...transfers, { to: FEE_MANAGER, amount: feeMicros }]
    expected.push(...moves.map(({ to, amount }) => ({ transaction, asset, payTo: to, amountMicros: BigInt(amount) })))
  }
  await world.catchUp()
  expect(await world.transfers()).toMatchObject(expected)
  await world.expectBooksToMatchChain({ reserved: 1000n + maxFeeOf(terms) })

  const { hash } = await world.send(allowed)
  const second = await world.send(allowed, { gas: `${BigInt(terms.gas) - 1n}` })
  await world.catchUp()
  expect(await world.payment(allowed)).toMatchObject({ status: 'settled', transaction: hash })
  expect((await world.transfers()).slice(expected.length)).toMatchObject([
    { transaction: second.hash, amountMicros: 1000n, reference: ours.memo },
    { transaction: second.hash, amountMicros: second.feeMicros },
  ])
  await world.expectBooksToMatchChain()
})

test('a foreign transfer and its fee are out of policy, each in its own token', async () => {
  const { agent, chain, ...world } = await open()
  const payTo = newAddress()
  const { feeMicros } = await chain.call(agent.walletKey, [transferCall(OUSD, payTo, 300n)], PATH_USD)
  await world.catchUp()
  expect(await world.transfers()).toMatchObject([
    { asset: OUSD, payTo, amountMicros: 300n, agentId: agent.id, network: TEMPO_NETWORK.id },
    { asset: PATH_USD, payTo: FEE_MANAGER, amountMicros: feeMicros },
  ])
  await world.expectBooksToMatchChain()
})

test('a payment expires at validBefore and no sooner', async () => {
  const world = await open()
  const allowed = await world.allow()
  await world.skip(24)
  await world.catchUp()
  expect(await world.counted()).toBe(PRICE + maxFeeOf(allowed.terms))
  await world.skip(1)
  await world.catchUp()
  expect(await world.payment(allowed)).toMatchObject({ status: 'expired' })
  await world.expectBooksToMatchChain()
})

test.each([
  ['whose balances do not add up', withoutLogs],
  [
    'that has no state either',
    ((call, forward) => withoutState(call, () => withoutLogs(call, forward) as never)) as Behaviour,
  ],
])('behind a node without logs %s, the blocks show which payments landed', async (_, behaviour) => {
  const world = await open()
  const [landed, unsent] = [await world.allow(), await world.allow()]
  const { feeMicros } = await world.send(landed)
  await world.skip(30)
  await world.catchUp((await startProxy(world.chain.rpcUrl, behaviour)).url)
  expect(await world.payment(landed)).toMatchObject({ status: 'settled', feeMicros, settledAfterRelease: false })
  expect(await world.payment(unsent)).toMatchObject({ status: 'expired' })
  expect(await world.counted()).toBe(PRICE + feeMicros)
})

test('a first balance that was read after a payment proves nothing about it', async () => {
  const world = await open()
  const allowed = await world.allow()
  await world.send(allowed)
  await world.skip(30)
  const { hash } = await world.chain.client.getBlock()
  const pruned: Behaviour = (call, forward) =>
    call.method === 'eth_call' && call.params[1].blockHash !== hash
      ? withoutState(call, forward)
      : withoutLogs(call, forward)
  await world.catchUp((await startProxy(world.chain.rpcUrl, pruned)).url)
  expect(await world.payment(allowed)).toMatchObject({ status: 'settled', settledAfterRelease: false })
})

test("a node that omits some of a transaction's logs makes no wrong settlement", async () => {
  const world = await open()
  const allowed = await world.allow({ splits: [{ recipient: newAddress(), amount: '100000' }] })
  const { feeMicros } = await world.send(allowed)
  const eth_getLogs = (logs: unknown[]) => logs.slice(0, 1)
  const proxy = await startProxy(world.chain.rpcUrl)
  for (const omitted of [-1, -2]) {
    const eth_getTransactionReceipt = ({ logs, ...receipt }: { logs: unknown[] }) => ({
      ...receipt,
      logs: logs.filter((log) => log !== logs.at(omitted)),
    })
    proxy.behave = changing({ eth_getLogs, eth_getTransactionReceipt })
    await world.catchUp(proxy.url)
    expect(await world.payment(allowed)).toMatchObject({ status: 'authorized' })
    expect(await world.transfers()).toEqual([])
  }
  proxy.behave = changing({ eth_getLogs })
  await world.catchUp(proxy.url)
  expect(await world.payment(allowed)).toMatchObject({ status: 'settled', amountMicros: PRICE + feeMicros })
  await world.expectBooksToMatchChain()
})

test("a payment that its recipient's policy sends to escrow has left the wallet, and settles", async () => {
  const world = await open()
  const allowed = await world.allow()
  await world.send(allowed)
  const toEscrow = (result: unknown) =>
    JSON.parse(JSON.stringify(result).replaceAll(PAY_TO.slice(2).toLowerCase(), 'b10c'.padEnd(40, '0')))
  const behaviour = changing({ eth_getLogs: toEscrow, eth_getTransactionReceipt: toEscrow })
  await world.catchUp((await startProxy(world.chain.rpcUrl, behaviour)).url)
  expect(await world.payment(allowed)).toMatchObject({ status: 'settled' })
  await world.expectBooksToMatchChain()
})

test('money that moved after its budget was given back counts again', async () => {
  const { chain, ...world } = await open(RICH)
  const [paid, reverted] = [await world.allow(), await world.allow({ amount: `${TOO_DEAR}` })]
  await world.send(paid)
  await world.send(reverted)
  await world.skip(30)
  const blind: Behaviour = async (call, forward) => {
    const reply = await withoutLogs(call, forward)
    return call.params?.[1] === true && reply !== 'drop' ? { result: { ...reply.result, transactions: [] } } : reply
  }
  await world.catchUp((await startProxy(chain.rpcUrl, blind)).url)
  expect(await world.counted()).toBe(0n)

  await world.catchUp()
  expect(await world.payment(paid)).toMatchObject({ status: 'settled', settledAfterRelease: true })
  expect(await world.fees()).toMatchObject([{ settledAfterRelease: true }])
  await world.expectBooksToMatchChain()
})

test.each([
  ['a node', undefined],
  ['no node', withoutState],
])("a reorg undoes it all and reserves each maximum fee again, where %s has the fork's state", async (_, behaviour) => {
  const { agent, chain, ...world } = await open(RICH)
  const all = [await world.allow(), await world.allow({ amount: `${TOO_DEAR}` }), await world.allow()]
  const reserved = await world.counted()
  await world.catchUp()
  const reorg = await world.forkPoint()
  for (const allowed of all.slice(0, 2)) await world.send(allowed)
  await chain.transfer(agent.walletKey, newAddress(), 9n, OUSD)
  await world.skip(30)
  await world.catchUp()
  await world.expectBooksToMatchChain()

  await reorg()
  await world.catchUp((await startProxy(chain.rpcUrl, behaviour)).url)
  for (const allowed of all)
    expect(await world.payment(allowed)).toMatchObject({ closedAt: null, feeMicros: maxFeeOf(allowed.terms) })
  expect([await world.fees(), await world.transfers()]).toEqual([[], []])
  const wallet = await world.db.wallet.findFirstOrThrow({ where: { address: agent.walletAddress } })
  expect(wallet.checkedMicros?.toFixed()).toBe(`${2n * FUNDS}`)
  await world.expectBooksToMatchChain({ reserved })
})

test('a transaction with more transfers than the ledger takes at once is still booked whole', async () => {
  const { agent, chain, ...world } = await open()
  const allowed = await world.allow({ splits: [{ recipient: newAddress(), amount: '1' }] })
  // With their fees, these are 249 events, so the 250th is the first of the payment's three.
  for (let sent = 0; sent < 3; sent++) {
    const transfers = Array.from({ length: 82 }, () => ({ to: allowed.terms.transfers[0].to, amount: `${sent + 1}` }))
    await world.send(allowed, { transfers: transfers as never, gas: '5000000' })
  }
  await world.send(allowed)
  await chain.transfer(agent.walletKey, PAY_TO, 1n)
  await world.catchUp()
  expect(await world.payment(allowed)).toMatchObject({ status: 'settled' })
  expect(await world.transfers()).toHaveLength(251)
  await world.expectBooksToMatchChain()
})

test('a pinned token that does not exist counts as zero', async () => {
  const { chain, agent } = await open()
  const endpoint = new Endpoint('RPC URL 1', chain.rpcUrl, new AbortController().signal)
  const block = await readBlock(endpoint, 'latest')
  const { balances } = await readState(endpoint, NETWORKS[TEMPO], block, [agent.walletAddress])
  expect(balances.get(agent.walletAddress)?.micros).toBe(2n * FUNDS)
})
