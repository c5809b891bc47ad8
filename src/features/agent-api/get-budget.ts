import { formatUsd, leftUnder } from '@/core/money'
import { type MoneyKind, NETWORKS } from '@/core/networks'
import { addMs, DAY_MS, startOf } from '@/core/time'
import { readSpentToday } from '@/ledger/usage'
import { type CapLevel, capLevelOf } from '@/policy/cap-level'
import { mainMoneyOf, toPolicyView } from '@/policy/policy'
import { agentProcedure } from './procedures'
import { readAgent } from './read-agent'

interface Figures {
  spentTodayUsd: string
  remainingTodayUsd: string
  capLevel: CapLevel
  effectiveCap: { remainingUsd: string; scope: 'agent' }
}

export const getBudget = agentProcedure.query(async ({ ctx: { services, caller } }) => {
  const [{ policy, policyVersion, frozen }, now] = await Promise.all([
    readAgent(services.db, caller),
    services.ledger.now(),
  ])
  const spentToday = await readSpentToday(services.db, caller.organizationId, [caller.agentId], now)
  const figuresOf = (money: MoneyKind): Figures => {
    const spentMicros = spentToday(caller.agentId, money)
    const remainingUsd = formatUsd(leftUnder(policy.dailyCapMicros, spentMicros))
    return {
      spentTodayUsd: formatUsd(spentMicros),
      remainingTodayUsd: remainingUsd,
      capLevel: capLevelOf(spentMicros, policy.dailyCapMicros),
      effectiveCap: { remainingUsd, scope: 'agent' },
    }
  }
  const money = mainMoneyOf(policy)
  const alsoTests = money === 'real' && policy.allowNetworks.some((id) => NETWORKS[id].money === 'test')
  const { dailyCapUsd, maxUsdPerTx, stepUpUsd, allowHosts, allowNetworks, velocity } = toPolicyView(policy)
  return {
    money,
    dailyCapUsd,
    maxUsdPerTx,
    stepUpUsd,
    ...figuresOf(money),
    test: alsoTests ? figuresOf('test') : undefined,
    dayResetsAt: addMs(startOf(now, DAY_MS), DAY_MS).toISOString(),
    allowHosts,
    allowNetworks,
    velocity,
    frozen,
    policyVersion,
    ruleLimits: [],
    scopeLimits: [],
  }
})
