import type { Agent, Member } from '@/generated/prisma/client'
import type { Counting } from '@/ledger/limits/sum-limit'
import type { Limit, LimitAction } from '@/policy/rules/rule'
import { policySchema } from '@/rails/policy'

export const CAP_KINDS = ['rule', 'member', 'agent'] as const

/** A limit rule, or the daily cap of a person or an agent expressed as the limit that would count the same spend. */
export interface Cap extends Counting {
  kind: (typeof CAP_KINDS)[number]
  id: string
  /** Set when the cap is a limit rule. */
  limit?: Limit
}

/** The id of the agent, team, person or organization whose spend the cap counts. */
export function spenderOf(cap: Cap): string {
  return cap.limit ? cap.scopeId : cap.id
}

function daily(maxMicros: bigint | undefined): LimitAction {
  return { action: 'limit', maxMicros, window: 'day', per: 'total' }
}

export function limitCap(limit: Limit): Cap {
  return { ...limit, kind: 'rule', limit }
}

export function memberCap({ id, organizationId, dailyCapMicros }: Member): Cap {
  const then = daily(dailyCapMicros ?? undefined)
  return { kind: 'member', id, scope: 'org', scopeId: organizationId, when: { members: [id] }, then }
}

export function agentCap({ id, policy }: Agent): Cap {
  const then = daily(policySchema.parse(policy).dailyCapMicros)
  return { kind: 'agent', id, scope: 'agent', scopeId: id, when: {}, then }
}
