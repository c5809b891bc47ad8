import type { NetworkId } from '@/chains/networks'
import { formatUsd, leftUnder, type MoneyKind } from '@/core/money'
import { addMs, endOfWindow, SECOND_MS } from '@/core/time'
import { BALANCE_FRESH_SECONDS } from '@/ledger/authorize/judge'
import type { AgentSettings } from '@/ledger/books/settings'
import { readRealThisMonth, readSpentToday } from '@/ledger/usage'
import type { Queries } from '@/platform/database'
import { monthlyLimitAt } from '@/policy/plan'
import { type CapLevel, capLevelOf, isInForce, isLimit, type RuleScope } from '@/policy/rules/rule'
import { tempoOf } from '@/rails/mpp/policy'
import { mainMoneyOf, moneyKindsOf, networksOf, paysFromWallet, toPolicyView } from '@/rails/policy'
import { type AgentLimit, readAgentLimits } from './limits'
import { agentProcedure } from './procedures'
import { readAgentSettings } from './read-agent'

interface Figures {
  spentTodayUsd: string
  remainingTodayUsd: string
  capLevel: CapLevel
  /** The least that is left under any enforced cap that bounds all of the agent's payments. */
  effectiveCap: { remainingUsd: string; scope: RuleScope | 'member' | 'plan'; rule?: string }
  ruleLimits: AgentLimit[]
  scopeLimits: AgentLimit[]
}

type Room = Omit<Figures['effectiveCap'], 'remainingUsd'> & { micros: bigint }

async function readFigures(
  db: Queries,
  organizationId: string,
  agent: AgentSettings,
  money: MoneyKind,
  now: Date,
): Promise<Figures> {
  const { agentId, memberId, memberCapMicros = 0n, policy } = agent
  const inForce = agent.rules.filter(isLimit).filter((limit) => isInForce(limit, now))
  const [spentToday, limits] = await Promise.all([
    readSpentToday(db, organizationId, memberId ? [agentId, memberId] : [agentId], now),
    readAgentLimits(db, organizationId, agent, inForce, money, now),
  ])
  const spentMicros = spentToday(agentId, money)
  const today: Room = { scope: 'agent', micros: leftUnder(policy.dailyCapMicros, spentMicros) }
  const rooms = limits.flatMap(({ view, leavesMicros: micros }): Room[] =>
    micros === undefined ? [] : [{ scope: view.scope, rule: view.name, micros }],
  )
  if (memberId) rooms.push({ scope: 'member', micros: leftUnder(memberCapMicros, spentToday(memberId, money)) })
  const planMicros = money === 'real' ? monthlyLimitAt(agent.subscription, now) : undefined
  if (planMicros !== undefined)
    rooms.push({ scope: 'plan', micros: leftUnder(planMicros, await readRealThisMonth(db, organizationId, now)) })
  const { micros, ...tightest } = rooms.reduce((least, room) => (room.micros < least.micros ? room : least), today)
  const views = limits.map(({ view }) => view)
  return {
    spentTodayUsd: formatUsd(spentMicros),
    remainingTodayUsd: formatUsd(today.micros),
    capLevel: capLevelOf(spentMicros, policy.dailyCapMicros),
    effectiveCap: { remainingUsd: formatUsd(micros), ...tightest },
    ruleLimits: views.filter(({ scope }) => scope === 'agent'),
    scopeLimits: views.filter(({ scope }) => scope !== 'agent'),
  }
}

interface Balance {
  network: NetworkId
  asset: string
  balanceUsd: string
}

/** The wallet's balance in each token that the agent may pay in, where the indexer has read it lately. */
async function readBalances(db: Queries, organizationId: string, agent: AgentSettings, now: Date): Promise<Balance[]> {
  const { walletAddress: address, policy } = agent
  if (!address || !paysFromWallet(policy.methods)) return []
  const balanceAt = { gt: addMs(now, -BALANCE_FRESH_SECONDS * SECOND_MS) }
  const wallets = await db.wallet.findMany({ where: { organizationId, address, balanceAt } })
  const tempo = tempoOf(policy)
  return networksOf(policy).flatMap((network) => {
    const wallet = wallets.find((one) => one.network === network)
    const byToken = (wallet?.assetBalances ?? {}) as Record<string, string>
    const holdings =
      network === tempo.network.id
        ? tempo.tokens.map(({ symbol, address: token }) => ({ asset: symbol, micros: byToken[token] }))
        : [{ asset: 'USDC', micros: wallet?.balanceMicros }]
    return holdings.flatMap(({ asset, micros }) =>
      micros == null ? [] : { network, asset, balanceUsd: formatUsd(BigInt(micros)) },
    )
  })
}

export const getBudget = agentProcedure.query(async ({ ctx: { services, caller } }) => {
  const [agent, now] = await Promise.all([readAgentSettings(services, caller), services.ledger.now()])
  const { policy, policyVersion, frozen, stripeMoney } = agent
  const figuresIn = (money: MoneyKind): Promise<Figures> =>
    readFigures(services.db, caller.organizationId, agent, money, now)
  const money = mainMoneyOf(policy, stripeMoney)
  const alsoTests = money === 'real' && moneyKindsOf(policy, stripeMoney).includes('test')
  const { dailyCapUsd, maxUsdPerTx, stepUpUsd, methods, allowHosts, allowNetworks, velocity } = toPolicyView(policy)
  const tempo = methods.includes('mpp.tempo') ? tempoOf(policy) : undefined
  return {
    money,
    dailyCapUsd,
    maxUsdPerTx,
    stepUpUsd,
    ...(await figuresIn(money)),
    balances: await readBalances(services.db, caller.organizationId, agent, now),
    test: alsoTests ? await figuresIn('test') : undefined,
    dayResetsAt: endOfWindow(now, 'day').toISOString(),
    methods,
    allowHosts,
    allowNetworks,
    tempo: tempo && { network: tempo.network.id, assets: tempo.tokens.map(({ symbol }) => symbol) },
    velocity,
    frozen,
    policyVersion,
  }
})
