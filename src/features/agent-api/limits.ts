import { formatUsd, formatUsdIfSet, leftUnder, type MoneyKind } from '@/core/money'
import { endOfWindow, type Window } from '@/core/time'
import { nameForAgent } from '@/ledger/authorize/decisions'
import type { StoredAgent } from '@/ledger/books/settings'
import { type BucketUsage, readLimitUsage } from '@/ledger/usage'
import type { Queries } from '@/platform/database'
import type { Tally } from '@/policy/decision'
import { TOTAL } from '@/policy/rules/apply'
import { isUnconditional, type Limit, type LimitGroup, type RuleScope } from '@/policy/rules/rule'
import { type ConditionsView, toRuleDefinition } from '@/policy/rules/schema'

interface Figures {
  usedUsd: string
  usedPayments: number
  remainingUsd?: string
  remainingPayments?: number
}

/** A limit as its agent may see it. Counted per host or payee, its figures are those of the fullest. */
export interface AgentLimit extends Figures {
  name: string
  scope: RuleScope
  mode: Limit['mode']
  when: Omit<ConditionsView, 'members'>
  window: Window
  per: LimitGroup
  maxUsd?: string
  maxPayments?: number
  resetsAt: string
  expiresAt?: string
  /** The fullest hosts or payees of one of the agent's own limits. */
  fullest?: (Figures & { of: string })[]
}

export interface UsedLimit {
  view: AgentLimit
  /** What it leaves for any payment of the agent, if it bounds them all. */
  leavesMicros?: bigint
}

const UNUSED: Tally = { micros: 0n, count: 0 }

function figuresOf({ then: { maxMicros, maxPayments } }: Limit, { micros, count }: Tally): Figures {
  return {
    usedUsd: formatUsd(micros),
    usedPayments: count,
    remainingUsd: maxMicros === undefined ? undefined : formatUsd(leftUnder(maxMicros, micros)),
    remainingPayments: maxPayments === undefined ? undefined : Math.max(maxPayments - count, 0),
  }
}

function isPerSeller({ then: { per } }: Limit): boolean {
  return per === 'host' || per === 'payee'
}

/** The one bucket that all of an agent's payments fall in, if there is one. */
function ownBucket({ then: { per } }: Limit, agent: StoredAgent): string | undefined {
  if (per === 'host' || per === 'payee') return undefined
  return per === 'total' ? TOTAL : agent[`${per}Id`]
}

function toUsedLimit(limit: Limit, agent: StoredAgent, usage: BucketUsage[], now: Date): UsedLimit {
  const { maxMicros, maxPayments, window, per } = limit.then
  const used = usage[0] ?? UNUSED
  const {
    when: { members: _members, ...when },
    expiresAt,
  } = toRuleDefinition(limit)
  const showsSellers = isPerSeller(limit) && limit.scope === 'agent'
  const view: AgentLimit = {
    ...nameForAgent(limit, agent.teamName),
    mode: limit.mode,
    when,
    window,
    per,
    maxUsd: formatUsdIfSet(maxMicros),
    maxPayments,
    ...figuresOf(limit, used),
    resetsAt: endOfWindow(now, window).toISOString(),
    expiresAt,
    fullest: showsSellers ? usage.map((bucket) => ({ of: bucket.bucket, ...figuresOf(limit, bucket) })) : undefined,
  }
  // It is here only if it names the agent's person, and then it holds for each of its payments.
  const boundsAll = limit.mode === 'enforce' && isUnconditional({ when: { ...limit.when, members: undefined } })
  if (!boundsAll || isPerSeller(limit)) return { view }
  if (maxPayments !== undefined && used.count >= maxPayments) return { view, leavesMicros: 0n }
  return { view, leavesMicros: maxMicros === undefined ? undefined : leftUnder(maxMicros, used.micros) }
}

/** Those of the limits that can count a payment of this agent, with their use. */
export async function readAgentLimits(
  db: Queries,
  organizationId: string,
  agent: StoredAgent,
  limits: Limit[],
  money: MoneyKind,
  now: Date,
): Promise<UsedLimit[]> {
  const questions = limits
    .filter(({ when: { members } }) => !members || members.includes(agent.memberId ?? ''))
    .map((limit) => ({ limit, money, bucket: ownBucket(limit, agent) }))
    .filter(({ limit, bucket }) => bucket !== undefined || isPerSeller(limit))
  const usage = await readLimitUsage(db, organizationId, questions, now)
  return questions.map(({ limit }, index) => toUsedLimit(limit, agent, usage[index] ?? [], now))
}
