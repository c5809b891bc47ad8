import type { Actor } from '@/core/audit'
import { fault, notFound } from '@/core/errors'
import type { Rule as RuleRow } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Precount } from '@/ledger/limits/count-limit'
import type { Holder, RuleDraft } from '@/policy/rules/rule'
import type { Scope } from '../agents/agent'
import { requireHolder } from './holder'
import { newRuleSetVersion } from './rule-set-version'
import { dropRule, insertRule, replaceRule, type Saving } from './store'

export async function requireRule({ db, organizationId }: Scope, id: string): Promise<RuleRow> {
  const row = await db.rule.findFirst({ where: { id, organizationId } })
  if (!row) throw notFound('rule')
  return row
}

export async function createRule(
  tx: LedgerTx,
  actor: Actor,
  { rule, ...holder }: Holder & { rule: RuleDraft },
  saving?: Saving,
): Promise<RuleRow> {
  await requireHolder(tx, holder)
  const row = await insertRule(tx, actor, holder, rule, saving)
  await newRuleSetVersion(tx, actor, holder)
  return row
}

/** With `expectedVersion`, it cannot undo a change that its author has not seen. */
export async function updateRule(
  tx: LedgerTx,
  actor: Actor,
  { id, rule, expectedVersion }: { id: string; rule: RuleDraft; expectedVersion?: number },
  precount?: Precount,
): Promise<RuleRow> {
  const before = await requireRule(tx, id)
  await requireHolder(tx, before)
  if (expectedVersion !== undefined && expectedVersion !== before.version) {
    throw fault(
      'conflict',
      'rule_changed',
      `The rule has changed since you read it, and is now version ${before.version}.`,
    )
  }
  const row = await replaceRule(tx, actor, before, rule, precount)
  await newRuleSetVersion(tx, actor, row)
  return row
}

export async function deleteRule(tx: LedgerTx, actor: Actor, { id }: { id: string }): Promise<{ id: string }> {
  const row = await requireRule(tx, id)
  await requireHolder(tx, row)
  await dropRule(tx, actor, row)
  await newRuleSetVersion(tx, actor, row)
  return { id }
}
