import { fault } from '@/core/errors'
import type { LedgerTx } from '@/ledger/ledger'
import { CHAT_RULE_PREFIX, type Holder, isLimit, type RuleDraft, type RuleScope } from '@/policy/rules/rule'
import { readMemberNames } from '../members/names'

/** Why a rule cannot stand in a scope, if it cannot. */
export function findMisplacement(
  rule: RuleDraft,
  scope: RuleScope,
  fromChat = false,
): { path: string[]; message: string } | undefined {
  if (!fromChat && rule.name.startsWith(CHAT_RULE_PREFIX))
    return { path: ['name'], message: `"${CHAT_RULE_PREFIX}" begins only the rules that an agent adds itself` }
  if (scope === 'agent' && isLimit(rule) && !['total', 'host', 'payee'].includes(rule.then.per))
    return { path: ['then', 'per'], message: "an agent's own limit counts per total, host or payee" }
  return undefined
}

/** What a rule's schema cannot know: where it stands, beside which others, and who is there. */
export async function requireSavable(
  tx: LedgerTx,
  rule: Holder & RuleDraft & { id: string },
  fromChat: boolean,
): Promise<void> {
  const { db } = tx
  const { id, scope, scopeId, name, when } = rule
  const misplaced = findMisplacement(rule, scope, fromChat)
  if (misplaced) throw fault('invalid', 'invalid_request', `${misplaced.path.join('.')}: ${misplaced.message}`)
  // Former members too, or a rule that names one could never be edited again.
  if (when.members && (await readMemberNames(tx, when.members)).size < when.members.length) {
    throw fault('invalid', 'invalid_request', 'when.members: must be ids of members of this organization')
  }
  if (await db.rule.count({ where: { scopeId, name, id: { not: id } } })) {
    throw fault('conflict', 'name_taken', `There is already a rule named "${name}" here.`)
  }
}
