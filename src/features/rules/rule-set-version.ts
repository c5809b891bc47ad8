import type { Actor } from '@/core/audit'
import type { Prisma } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Holder } from '@/policy/rules/rule'
import type { RuleDefinition } from '@/policy/rules/schema'
import { keepPolicyVersion } from '../agents/set-policy'

export type VersionedRule = RuleDefinition & { id: string; version: number }

/** Keeps a holder's rules as they now are, under the version that decisions will record. */
export async function keepRuleSet(tx: LedgerTx, actor: Actor, scopeId: string, version: number): Promise<void> {
  const rows = await tx.db.rule.findMany({ where: { scopeId }, orderBy: { name: 'asc' } })
  const rules = rows.map((row) => ({ ...(row.definition as Prisma.JsonObject), id: row.id, version: row.version }))
  await tx.db.ruleSetVersion.create({
    data: { organizationId: tx.organizationId, scopeId, version, rules, actor, createdAt: tx.now },
  })
}

/** Follows every change to a holder's rules, and gives their new version. */
export async function newRuleSetVersion(tx: LedgerTx, actor: Actor, holder: Holder): Promise<number> {
  const version = await raiseVersion(tx, actor, holder)
  await keepRuleSet(tx, actor, holder.scopeId, version)
  tx.settingsChanged()
  return version
}

async function raiseVersion(tx: LedgerTx, actor: Actor, { scope, scopeId: id }: Holder): Promise<number> {
  const raise = { where: { id }, data: { rulesVersion: { increment: 1 } } }
  if (scope === 'team') return (await tx.db.team.update(raise)).rulesVersion
  if (scope === 'org') return (await tx.db.organization.update(raise)).rulesVersion
  const agent = await tx.db.agent.update({ where: { id }, data: { policyVersion: { increment: 1 } } })
  await keepPolicyVersion(tx, actor, agent)
  return agent.policyVersion
}
