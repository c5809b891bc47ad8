import { encodeFunctionData, keccak256 } from 'viem'
import { privateKeyToAccount } from 'viem/accounts'
import { expect, test } from 'vitest'
import { BASE_SEPOLIA, NETWORKS, TEMPO_MODERATO } from '@/chains/networks'
import { formatUsd } from '@/core/money'
import { outcomeOf } from '@/features/testing/dashboard'
import { verifyBooks } from '@/ledger/verify'
import { FEE_MANAGER } from '@/rails/mpp/messages/terms'
import { USDC } from '@/sandbox/chain-client'
import { OUSD, PATH_USD, transferCall } from '@/sandbox/tempo/chain-client'
import { OTHER_PAY_TO, PAY_TO } from '@/testing/challenges'
import { addAgent } from '@/testing/factories'
import { addGateway } from '@/testing/gateways'
import { useTempo } from './testing/tempo-world'
import { CENT, FUNDS, startWorld } from './testing/world'

const openTempo = useTempo()

test('an announced withdrawal is expected and freezes nobody, also after a reorg, and any other transfer is out of policy', async () => {
  const world = await startWorld()
  const { server, chain, db } = world
  const gateway = await addGateway(server)
  await gateway.hello()
  const agent = await gateway.adopt(await addAgent(server))
  const { organizationId, walletAddress, walletKey } = agent
  const countFrozen = () => db.agent.count({ where: { frozenAt: { not: null } } })
  // The wallet that the agent had for a moment plays no part.
  await db.wallet.deleteMany({ where: { address: { not: walletAddress } } })
  await chain.mint(walletAddress, FUNDS)
  await chain.fundedAccount(walletKey)

  async function sign(micros: bigint) {
    const account = privateKeyToAccount(walletKey)
    const data = encodeFunctionData({ abi: USDC.abi, functionName: 'transfer', args: [OTHER_PAY_TO, micros] })
    const request = await chain.client.prepareTransactionRequest({ account, to: USDC.address, data })
    const serializedTransaction = await account.signTransaction(request)
    const terms = {
      ...{ organizationId, network: BASE_SEPOLIA, transaction: keccak256(serializedTransaction) },
      ...{ asset: NETWORKS[BASE_SEPOLIA].usdc.address, payTo: OTHER_PAY_TO, amountUsd: formatUsd(micros) },
    }
    return {
      announce: (changes = {}) => outcomeOf(gateway.calls.expectWithdrawal.mutate({ ...terms, ...changes })),
      send: async () => chain.mined(await chain.client.sendRawTransaction({ serializedTransaction })),
    }
  }

  const withdrawal = await sign(900n * CENT)
  expect([await withdrawal.announce(), await withdrawal.announce()]).toEqual(['ok', 'ok'])
  expect(await withdrawal.announce({ amountUsd: '1' })).toBe('withdrawal_conflict')
  expect(await withdrawal.announce({ asset: PATH_USD })).toBe('invalid_request')
  expect(await withdrawal.announce({ organizationId: 'org_unknown' })).toBe('not_found')
  world.index()
  const reorg = await world.forkPoint()
  await withdrawal.send()
  const expected = { amountMicros: 900n * CENT, agentId: null, expectedAt: expect.any(Date) }
  await expect.poll(world.transfers).toMatchObject([expected])
  await reorg()
  await expect.poll(world.transfers).toEqual([])
  await withdrawal.send()
  await expect.poll(world.transfers).toMatchObject([expected])
  await world.expectToReconcile(agent)
  expect([await countFrozen(), await world.counted(agent), await db.notice.count()]).toEqual([0, 0n, 0])
  expect(await world.audited('gateway.withdrawal_announced')).toHaveLength(1)
  expect(await world.audited('payment.out_of_policy')).toEqual([])

  for (const misstated of [{ amountUsd: '0.02' }, { payTo: PAY_TO }]) {
    const other = await sign(CENT)
    await other.announce(misstated)
    await other.send()
  }
  const late = await sign(CENT)
  await late.send()
  await world.expectBooksToMatchChain(agent, FUNDS - 900n * CENT)
  expect([await countFrozen(), await world.counted(agent)]).toEqual([1, 3n * CENT])
  expect(await late.announce()).toBe('withdrawal_conflict')
})

test("on Tempo a withdrawal's fee is expected too, and nothing else that its transaction sends", async () => {
  const { chain, server, services, db, catchUp, transfers, counted, ...world } = await openTempo()
  const gateway = await addGateway(server)
  await gateway.hello()
  const { id, organizationId, walletAddress, walletKey } = await gateway.adopt(world.agent)
  const isFrozen = async () => (await db.agent.findUniqueOrThrow({ where: { id } })).frozenAt !== null
  await chain.fund(walletAddress, 500n * CENT, OUSD)

  // The indexer runs only in `catchUp`, so to the books each announcement comes first.
  async function withdraw(...amounts: bigint[]) {
    const calls = amounts.map((micros) => transferCall(OUSD, OTHER_PAY_TO, micros))
    const { hash: transaction, feeMicros } = await chain.call(walletKey, calls, OUSD)
    const terms = { asset: OUSD, payTo: OTHER_PAY_TO, amountUsd: '1' }
    await gateway.calls.expectWithdrawal.mutate({ organizationId, network: TEMPO_MODERATO, transaction, ...terms })
    await catchUp()
    return feeMicros
  }

  const feeMicros = await withdraw(100n * CENT)
  expect(await transfers()).toMatchObject([
    { payTo: OTHER_PAY_TO, amountMicros: 100n * CENT, expectedAt: expect.any(Date) },
    { payTo: FEE_MANAGER, amountMicros: feeMicros, expectedAt: expect.any(Date) },
  ])
  expect(await chain.balanceOf(walletAddress)).toBe(400n * CENT - feeMicros)
  expect([await isFrozen(), await counted()]).toEqual([false, 0n])

  await withdraw(100n * CENT, 100n * CENT)
  expect([await isFrozen(), await counted()]).toEqual([true, 100n * CENT])
  expect((await verifyBooks(services)).flatMap(({ discrepancies }) => discrepancies)).toEqual([])
})
