import { type Actor, type AuditType, SYSTEM } from '@/core/audit'
import { fault } from '@/core/errors'
import { newId } from '@/core/ids'
import type { Rule as RuleRow } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { type Precount, startCounting, stopCounting } from '@/ledger/limits/count-limit'
import { type Holder, isLimit, MAX_RULES_PER_SCOPE, type RuleDraft } from '@/policy/rules/rule'
import { ruleSchema, toRuleDefinition } from '@/policy/rules/schema'
import { requireSavable } from './savable'

// A rule's row, its counters and its audit event. Whoever calls these then makes a new version of the holder's rules.

export interface Saving {
  /** From `withPrecount`. Without it, a limit is summed while the lock is held. */
  precount?: Precount
  fromChat?: boolean
}

function audit(
  tx: LedgerTx,
  actor: Actor,
  change: 'created' | 'updated' | 'deleted',
  row: RuleRow,
  more?: object,
): void {
  const { id, scope, scopeId, name, version, definition } = row
  const ofAgent: AuditType = row.fromChat && change === 'created' ? 'policy.chat_rule_added' : `policy.rule_${change}`
  tx.audit({
    type: scope === 'agent' ? ofAgent : `policy.scope_rule_${change}`,
    actor,
    agentId: scope === 'agent' ? scopeId : undefined,
    subjectId: id,
    data: { name, scope, scopeId, version, rule: definition, ...more },
  })
}

async function toColumns(tx: LedgerTx, rule: Holder & RuleDraft & { id: string }, precount?: Precount) {
  const countsFrom = isLimit(rule) ? await startCounting(tx, rule, precount) : tx.now
  const definition = JSON.parse(JSON.stringify(toRuleDefinition(rule))) as object
  // A rule that could not be read back would stop every decision under it.
  ruleSchema.parse(definition)
  return { name: rule.name, definition, countsFrom, expiresAt: rule.expiresAt ?? null, updatedAt: tx.now }
}

export async function insertRule(
  tx: LedgerTx,
  actor: Actor,
  { scope, scopeId }: Holder,
  draft: RuleDraft,
  { precount, fromChat = false }: Saving = {},
): Promise<RuleRow> {
  const rule = { ...draft, scope, scopeId, id: newId('rule') }
  await dropLapsedChatRules(tx, scopeId)
  await requireSavable(tx, rule, fromChat)
  if ((await tx.db.rule.count({ where: { scopeId } })) >= MAX_RULES_PER_SCOPE) {
    throw fault(
      'conflict',
      'too_many_rules',
      `There are ${MAX_RULES_PER_SCOPE} rules here already, which is the limit.`,
    )
  }
  const fixed = { id: rule.id, organizationId: tx.organizationId, scope, scopeId, fromChat, createdAt: tx.now }
  const row = await tx.db.rule.create({ data: { ...fixed, ...(await toColumns(tx, rule, precount)), version: 1 } })
  audit(tx, actor, 'created', row)
  return row
}

/** A limit is counted anew from the payments, so no edit resets it. */
export async function replaceRule(
  tx: LedgerTx,
  actor: Actor,
  before: RuleRow,
  draft: RuleDraft,
  precount?: Precount,
): Promise<RuleRow> {
  if (before.fromChat)
    throw fault('conflict', 'chat_rule', 'A rule that the agent added can be removed, but not edited.')
  const { id, scope, scopeId } = before
  const rule = { ...draft, scope, scopeId, id }
  await requireSavable(tx, rule, false)
  await stopCounting(tx, before)
  const data = { ...(await toColumns(tx, rule, precount)), version: before.version + 1 }
  const row = await tx.db.rule.update({ where: { id }, data })
  audit(tx, actor, 'updated', row, { before: before.definition })
  return row
}

export async function dropRule(
  tx: LedgerTx,
  actor: Actor,
  row: RuleRow,
  cause?: 'expired' | 'team_deleted',
): Promise<void> {
  await stopCounting(tx, row)
  await tx.db.rule.delete({ where: { id: row.id } })
  audit(tx, actor, 'deleted', row, { cause })
}

/** They stopped applying when they expired. This frees their names and their places. */
async function dropLapsedChatRules(tx: LedgerTx, scopeId: string): Promise<void> {
  const lapsed = await tx.db.rule.findMany({ where: { scopeId, fromChat: true, expiresAt: { lte: tx.now } } })
  for (const row of lapsed) await dropRule(tx, SYSTEM, row, 'expired')
}
