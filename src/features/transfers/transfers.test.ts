import { expect, it } from 'vitest'
import { BASE_SEPOLIA } from '@/core/networks'
import { recordTransfers } from '@/ledger/transfers'
import { OTHER_PAY_TO } from '@/testing/challenges'
import { addAgent, type TestAgent } from '@/testing/factories'
import { useDashboard } from '../testing/dashboard'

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
  const agent = await addAgent(dashboard.server, { organizationId })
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
