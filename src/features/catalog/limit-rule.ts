import { hash } from 'node:crypto'
import type { Actor } from '@/core/audit'
import { formatUsd } from '@/core/money'
import type { LedgerTx } from '@/ledger/ledger'
import type { Precount } from '@/ledger/limits/count-limit'
import type { RuleDraft } from '@/policy/rules/rule'
import { ruleSchema } from '@/policy/rules/schema'
import type { Scope } from '../agents/agent'
import { createRule, updateRule } from '../rules/change-rules'

// The hash tells apart hosts that differ only in their punctuation, or past the cut.
function nameFor(host: string): string {
  const words = host.slice(0, 24).match(/[a-z0-9]+/g) ?? []
  return ['seller', ...words, hash('sha256', host).slice(0, 8)].join('-')
}

export function limitRuleFor(host: string, dailyLimitMicros: bigint): RuleDraft {
  const then = { action: 'limit', maxUsd: formatUsd(dailyLimitMicros), window: 'day' }
  return ruleSchema.parse({ name: nameFor(host), when: { hosts: [host] }, then })
}

export function findLimitRule(
  { db, organizationId }: Scope,
  host: string,
): Promise<{ id: string; name: string } | null> {
  return db.rule.findFirst({
    where: { scopeId: organizationId, name: nameFor(host) },
    select: { id: true, name: true },
  })
}

/** Makes the organization's daily limit for a host, or sets it anew. */
export async function saveLimitRule(
  tx: LedgerTx,
  actor: Actor,
  { host, dailyLimitMicros }: { host: string; dailyLimitMicros: bigint },
  precount?: Precount,
): Promise<void> {
  const [rule, earlier] = [limitRuleFor(host, dailyLimitMicros), await findLimitRule(tx, host)]
  if (earlier) await updateRule(tx, actor, { id: earlier.id, rule }, precount)
  else await createRule(tx, actor, { scope: 'org', scopeId: tx.organizationId, rule }, { precount })
}
