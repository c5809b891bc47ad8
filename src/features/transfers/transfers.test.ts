import { expect, it } from 'vitest'
import { BASE_SEPOLIA } from '@/chains/networks'
import { recordTransfers } from '@/ledger/out-of-policy'
import { OTHER_PAY_TO } from '@/testing/challenges'
import { addAgent, type TestAgent } from '@/testing/factories'
import { outcomeOf, useDashboard } from '../testing/dashboard'

const dashboard = useDashboard()

function leak(agent: TestAgent, amountMicros: bigint, logIndex: number) {
  const onChain = { transaction: `0x${'ab'.repeat(32)}`, logIndex, blockNumber: 7n }
  return agent.change((tx) =>
    recordTransfers(tx, { network: BASE_SEPOLIA, address: agent.walletAddress }, [
      { ...onChain, payTo: OTHER_PAY_TO, amountMicros, blockTime: tx.now },
    ]),
  )
}

it('lists each transfer once, and one that is marked as expected gives its budget back', async () => {
  const { api, organizationId } = await dashboard.addOwner()
  const agent = await addAgent(dashboard.server, { organizationId, freezeOnOutOfPolicy: false })
  const other = await addAgent(dashboard.server, { organizationId })
  await leak(agent, 5_000_000n, 0)
  await leak(agent, 5_000_000n, 0)
  await leak(other, 1500n, 1)
  expect(await agent.authorize()).toMatchObject({ reasons: ['daily_cap_exceeded'] })

  const { items } = await api.transfers.list.query({ agentId: agent.id })
  expect(items).toMatchObject([{ amountUsd: '5.00', money: 'test', blockNumber: '7', expectedAt: null }])
  const marked = await api.transfers.markExpected.mutate({ id: items[0]!.id })
  expect(marked).toEqual({ ...items[0], expectedAt: expect.any(String) })

  expect((await api.transfers.list.query({ expected: true })).items).toEqual([marked])
  expect((await api.transfers.list.query({ expected: false })).items).toMatchObject([{ amountUsd: '0.0015' }])
  expect((await api.transfers.list.query({ money: 'real' })).items).toEqual([])
  expect(await agent.authorize()).toMatchObject({ decision: 'allow' })
})

async function addSharers(...settings: (boolean | undefined)[]) {
  const { api, organizationId } = await dashboard.addOwner()
  const agents: TestAgent[] = []
  for (const freezeOnOutOfPolicy of settings)
    agents.push(
      await addAgent(dashboard.server, { organizationId, walletKey: agents[0]?.walletKey, freezeOnOutOfPolicy }),
    )
  return {
    api,
    agents,
    ids: agents.map(({ id }) => id),
    reasons: () => Promise.all(agents.map(async (agent) => (await agent.authorize()).reasons.join())),
    transferIds: async () => (await api.transfers.list.query()).items.map(({ id }) => id),
  }
}

it.each([
  { settings: [undefined], reasons: ['frozen'] },
  { settings: [false, undefined], reasons: ['frozen', 'frozen'] },
  { settings: [false, false], reasons: ['', ''] },
])('with freezing set to $settings on a wallet, a transfer leaves its agents $reasons', async (expected) => {
  const { agents, reasons } = await addSharers(...expected.settings)
  await leak(agents[0], 1n, 0)
  expect(await reasons()).toEqual(expected.reasons)
})

it("a shared wallet's transfer is in the organization's totals and in each agent's list, until it is expected", async () => {
  const { api, agents, ids, transferIds } = await addSharers(true, true)
  const other = await addAgent(dashboard.server, { organizationId: agents[0].organizationId })
  await leak(agents[0], 3_000_000n, 0)
  await leak(other, 250_000n, 1)
  const totals = async () => {
    const { today, spendByDay } = await api.overview.get.query()
    return [today.test.spentUsd, today.test.capUsd, spendByDay.at(-1).testUsd, spendByDay.at(-1).realUsd]
  }
  expect(await totals()).toEqual(['3.25', '15.00', '3.25', '0.00'])
  const listed = (agentId: string) => api.transfers.list.query({ agentId }).then(({ items }) => items)
  for (const id of ids) expect(await listed(id)).toMatchObject([{ amountUsd: '3.00', agentId: null }])
  expect(await listed(other.id)).toMatchObject([{ amountUsd: '0.25' }])

  await api.transfers.markExpected.mutate({ id: (await listed(ids[0]))[0].id })
  expect(await totals()).toEqual(['0.25', '15.00', '0.25', '0.00'])
  expect(await transferIds()).toHaveLength(2)
})

it('offers to unfreeze with the last unexplained transfer, and only the agents that a transfer froze', async () => {
  const { api, agents, ids, reasons, transferIds } = await addSharers(true, true, true)
  await api.agents.freeze.mutate({ id: ids[2] })
  await leak(agents[0], 1n, 0)
  const [first] = await transferIds()
  const offered = async (id: string) =>
    Object.fromEntries((await api.transfers.frozenAgents.query({ id })).items.map((one) => [one.id, one.mayUnfreeze]))
  const mark = (id: string, unfreezeAgentIds?: string[]) =>
    outcomeOf(api.transfers.markExpected.mutate({ id, unfreezeAgentIds }))
  expect(await offered(first)).toEqual({ [ids[0]]: true, [ids[1]]: true })

  // More leaves while the dialog is open.
  await leak(agents[0], 1n, 1)
  expect(await mark(first, ids.slice(0, 2))).toBe('frozen_for_another_cause')
  expect((await api.transfers.list.query({ expected: true })).items).toEqual([])
  expect(await offered(first)).toEqual({ [ids[0]]: false, [ids[1]]: false })
  expect(await mark(first)).toBe('ok')

  const second = (await transferIds()).find((id) => id !== first)
  expect(await mark(second, ids)).toBe('frozen_for_another_cause')
  expect(await reasons()).toEqual(['frozen', 'frozen', 'frozen'])
  expect([await mark(second, ids.slice(0, 2)), await mark(second, ids.slice(0, 2))]).toEqual(['ok', 'ok'])
  expect(await reasons()).toEqual(['', '', 'frozen'])
  expect((await api.audit.list.query({ type: 'agent.unfrozen' })).items).toMatchObject(
    Array(2).fill({ actor: { name: 'Owner' } }),
  )
})
