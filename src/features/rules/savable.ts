import { fault } from '@/core/errors'
import type { LedgerTx } from '@/ledger/transaction'
import { CHAT_RULE_PREFIX, type Holder, isLimit, type RuleDraft } from '@/policy/rules/rule'
import { readMemberNames } from '../members/names'

/** What a rule's schema cannot know: where it stands, beside which others, and who is there. */
export async function requireSavable(
  tx: LedgerTx,
  rule: Holder & RuleDraft & { id: string },
  fromChat: boolean,
): Promise<void> {
  const { db } = tx
  const { id, scope, scopeId, name, when } = rule
  if (!fromChat && name.startsWith(CHAT_RULE_PREFIX)) {
    throw fault(
      'invalid',
      'invalid_request',
      `name: "${CHAT_RULE_PREFIX}" begins only the rules that an agent adds itself`,
    )
  }
  if (scope === 'agent' && isLimit(rule) && !['total', 'host', 'payee'].includes(rule.then.per)) {
    throw fault('invalid', 'invalid_request', "then.per: an agent's own limit counts per total, host or payee")
  }
  // Former members too, or a rule that names one could never be edited again.
  if (when.members && (await readMemberNames(tx, when.members)).size < when.members.length) {
    throw fault('invalid', 'invalid_request', 'when.members: must be ids of members of this organization')
  }
  if (await db.rule.count({ where: { scopeId, name, id: { not: id } } })) {
    throw fault('conflict', 'name_taken', `There is already a rule named "${name}" here.`)
  }
}
