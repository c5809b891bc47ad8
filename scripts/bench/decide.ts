import { BASE } from '@/chains/networks'
import { decide } from '@/policy/decide'
import type { DecisionState } from '@/policy/decision'
import { MAX_RULES_PER_SCOPE, type Rule, RULE_SCOPES } from '@/policy/rules/rule'
import { ruleSchema } from '@/policy/rules/schema'
import type { Spend } from '@/policy/spend'
import { checkRail, policySchema } from '@/rails/policy'
import { OTHER_PAY_TO, PAY_TO, SELLER_HOST } from '@/testing/challenges'

const RUNS = 20_000

// Most match, or fail only at their last condition, so that little is cut short.
const KINDS = [
  {
    when: { hosts: ['a.example.org', '*.example.com'], pathPrefixes: ['/admin', '/v1/Orders'] },
    then: { action: 'deny' },
  },
  {
    when: { hosts: ['*.example.com'], minUsd: '0.001' },
    then: { action: 'limit', maxUsd: '100', window: 'week', per: 'host' },
  },
  { when: { httpMethods: ['GET'], payTo: [OTHER_PAY_TO] }, then: { action: 'require_approval' } },
  { when: { hoursUtc: { from: '22:00', to: '21:00' }, pathPrefixes: ['/v1'] }, then: { action: 'warn' } },
  { then: { action: 'limit', maxPayments: 1000, window: 'month' } },
]

/** The mean time of a decision, in milliseconds, with every level's rules at their limit. */
export function measureDecide(): number {
  const now = new Date('2030-01-01T12:00:00Z')
  const rules = RULE_SCOPES.flatMap((scope) =>
    Array.from({ length: MAX_RULES_PER_SCOPE }, (_, index): Rule => {
      const draft = ruleSchema.parse({ name: `rule-${index}`, ...KINDS[index % KINDS.length] })
      return { ...draft, id: `${scope}-${index}`, scope, scopeId: scope, version: 1, countsFrom: now }
    }),
  )
  const policy = policySchema.parse({ allowHosts: [SELLER_HOST], maxUsdPerTx: '1', dailyCapUsd: '5' })
  const settings = { policy, rules, checkRail, frozen: false, blockedPayees: new Set<string>() }
  const spend: Spend = {
    agentId: 'agent',
    method: 'x402.exact',
    money: 'real',
    reserveMicros: 10_000n,
    judgeMicros: 10_000n,
    isNewPayment: true,
    defects: [],
    host: SELLER_HOST,
    path: '/v1/Weather/S%C3%A3o-Paulo',
    httpMethod: 'GET',
    network: BASE,
    payees: [PAY_TO],
  }
  const used = { micros: 1n, count: 1 }
  const usage = { todayMicros: 1n, memberTodayMicros: 0n, recentMicros: 0n, recentPayments: 0, under: () => used }
  const state: DecisionState = { usage, knownPayees: [PAY_TO] }

  const start = performance.now()
  for (let run = 0; run < RUNS; run++) {
    if (decide(spend, settings, state, now).outcome !== 'allow') throw new Error('The payment was not allowed')
  }
  return (performance.now() - start) / RUNS
}
