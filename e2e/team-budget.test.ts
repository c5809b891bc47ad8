import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { NETWORK } from '@/sandbox/chain-client'
import { connectAgent } from './support/agent'
import { avoidMidnight } from './support/market'
import { startSandbox } from './support/sandbox'
import { startSecondServer } from './support/second-server'

const NAMES = ['lead', 'searcher', 'reader', 'writer']
const policy = { allowHosts: ['$seller'], allowNetworks: [NETWORK.id], maxUsdPerTx: 1, dailyCapUsd: 5 }
const cap = {
  name: 'monthly-cap',
  when: { hosts: ['$seller'] },
  then: { action: 'limit', maxUsd: 0.09, window: 'month' },
}
const config = {
  payees: [{ host: '$seller', network: NETWORK.id, address: '$sellerPayTo' }],
  teams: [{ name: 'research', rules: [cap] }],
  agents: [...NAMES.map((name) => ({ name, team: 'research', policy })), { name: 'outsider', policy }],
}

beforeAll(avoidMidnight, 200_000)

test("a team's agents pay at once through two servers, and move exactly its cap", { timeout: 240_000 }, async () => {
  const sandbox = await startSandbox({ config })
  onTestFinished(() => sandbox.stop())
  const servers = [sandbox.url, await startSecondServer(sandbox)]
  const [outsider, ...team] = await Promise.all(
    ['outsider', ...NAMES].map(async (name, index) => {
      const agent = await connectAgent({ ...sandbox, url: servers[index % 2] }, name)
      onTestFinished(agent.close)
      return agent
    }),
  )
  const buy = (agent) => agent.call('fetch_paid', { url: `${sandbox.sellerUrl}/weather` })

  // Each could use up the cap alone, and the cap is less than any of them may spend.
  const answers = await Promise.all(Array.from({ length: 40 }, (_, n) => buy(team[n % team.length])))

  const balances = await Promise.all(NAMES.map((name) => sandbox.chain.balanceOf(sandbox.agents[name].walletAddress)))
  expect(balances.reduce((spent, balance) => spent + 1_000_000_000n - balance, 0n)).toBe(90_000n)
  expect(await sandbox.chain.balanceOf(sandbox.sellerPayTo)).toBe(90_000n)
  expect(answers.filter(({ status }) => status === 'paid')).toMatchObject(Array(9).fill({ httpStatus: 200 }))
  expect(answers.filter(({ status }) => status !== 'paid')).toMatchObject(
    Array(31).fill({ reasons: ['rule_limit_exceeded'], rules: ['monthly-cap'], ruleScopes: ['team'] }),
  )
  expect(await buy(outsider)).toMatchObject({ status: 'paid' })
  expect(await team[0].call('get_budget')).toMatchObject({ scopeLimits: [{ usedUsd: '0.09', remainingUsd: '0.00' }] })
  await sandbox.verify()
})
