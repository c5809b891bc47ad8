import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { signIn } from '@/sandbox/sign-in'
import { avoidMidnight } from './support/market'
import { startSandbox } from './support/sandbox'

beforeAll(avoidMidnight, 200_000)

test('the demo pays, shares a budget, holds, denies, catches, swipes, refunds, uses up a mandate, and leaves a hold for the person', async () => {
  const sandbox = await startSandbox({ args: ['--demo'] })
  onTestFinished(() => sandbox.stop())
  const spentBy = async (name) => 1_000_000_000n - (await sandbox.chain.balanceOf(sandbox.agents[name].walletAddress))
  const owner = await signIn(sandbox.url, sandbox.owner)
  const count = async (type) => (await owner.audit.list.query({ type })).items.length

  expect(await Promise.all(['scout', 'intern', 'analyst'].map(spentBy))).toEqual([510_000n, 850_000n, 1_500_000n])
  expect(await Promise.all(['lead', 'searcher', 'writer', 'assistant'].map(spentBy))).toEqual([
    500_000n,
    500_000n,
    0n,
    10_000n,
  ])
  expect(await sandbox.chain.balanceOf(sandbox.sellerPayTo)).toBe(3_020_000n)
  const types = ['payment.settled', 'payment.held', 'approval.approved', 'payment.denied', 'payment.out_of_policy']
  expect(await Promise.all(types.map(count))).toEqual([10, 2, 1, 5, 1])
  expect(sandbox.log()).toMatch(/1\. Paid.*5\. Held.*6\. Denied.*7\. Caught.*\$0\.85 of \$1\.00.*10\. Your turn/s)
  expect(sandbox.log()).toMatch(/8\. A card.*\$3\.50 counts.*refunds a customer \$2\.50.*\$6\.00 of \$50\.00/s)
  expect(sandbox.log()).toMatch(/writer is denied .*monthly-cap.*read-only.*chat-no-weather.*member_cap_exceeded/s)
  expect(sandbox.log()).toMatch(/Your turn.*Slack was told: "[^\n]*\$0\.50/s)

  const mandates = (await owner.mandates.list.query()).items
  expect(mandates).toMatchObject([{ agentName: 'analyst', status: 'exhausted', spentUsd: '1.50', usedPayments: 3 }])
  expect((await owner.payments.list.query({ mandateId: mandates[0].id })).items).toHaveLength(3)

  const { items } = await owner.approvals.list.query({})
  const waiting = items.filter((item) => item.status === 'pending')
  expect(waiting).toHaveLength(1)
  await owner.approvals.decide.mutate({ id: waiting[0].id, decision: 'approve' })

  await expect.poll(() => spentBy('analyst')).toBe(2_000_000n)
  await sandbox.verify()
  expect(await sandbox.stop()).toBe(0)
})

test('the demo refuses a config, since it is written for its own agents', async () => {
  await expect(startSandbox({ args: ['--demo'], config: {} })).rejects.toThrow('The demo brings its own agents')
})
