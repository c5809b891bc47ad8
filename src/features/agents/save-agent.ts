import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import { newId } from '@/core/ids'
import { idSchema, nameSchema } from '@/core/schemas'
import type { Agent, WalletMode } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Policy } from '@/policy/policy'
import { defaultRules, type RuleDraft } from '@/policy/rules/rule'
import { toPolicyView } from '@/rails/policy'
import { requireMember } from '../members/member'
import { changesBetween } from '../procedures/changes'
import { insertRule } from '../rules/change-rules'
import { keepRuleSet } from '../rules/versions'
import { setAgentTeam } from '../teams/assignments'
import { requireFreeName, requireUnarchivedAgent } from './agent'
import { keepPolicyVersion } from './set-policy'
import { setWallet } from './set-wallet'

export const MAX_AGENTS = 1000

export interface NewAgent {
  name: string
  policy: Policy
  /** Left out, the agent gets the default rules. */
  rules?: RuleDraft[]
  walletAddress?: string | null
  walletMode?: WalletMode
  teamId?: string | null
  memberId?: string | null
  /** True by default. */
  freezeOnOutOfPolicy?: boolean
}

export async function createAgent(tx: LedgerTx, actor: Actor, input: NewAgent): Promise<Agent> {
  const { db, organizationId } = tx
  const { name, walletAddress, walletMode = 'client', teamId, memberId = null, freezeOnOutOfPolicy = true } = input
  await requireFreeName(tx, name)
  if (memberId) await requireMember(tx, memberId)
  if ((await db.agent.count({ where: { organizationId, archivedAt: null } })) >= MAX_AGENTS)
    throw fault('conflict', 'too_many_agents', `An organization can have ${MAX_AGENTS} agents. Archive one first.`)

  const id = newId('agent')
  const settings = { name, memberId, freezeOnOutOfPolicy, policyVersion: 1, policy: { ...toPolicyView(input.policy) } }
  let agent = await db.agent.create({ data: { id, organizationId, ...settings, createdAt: tx.now } })
  await keepPolicyVersion(tx, actor, agent)
  tx.audit({ type: 'agent.created', actor, agentId: id, subjectId: id, data: settings })
  for (const rule of input.rules ?? defaultRules(input.policy))
    await insertRule(tx, actor, { scope: 'agent', scopeId: id }, rule)
  await keepRuleSet(tx, actor, id, 1)
  if (teamId) agent = await setAgentTeam(tx, actor, { agentId: id, teamId })
  if (!walletAddress && walletMode === 'client') return agent
  return setWallet(tx, actor, { id, address: walletAddress, mode: walletMode })
}

export const agentChangesSchema = z.strictObject({
  id: idSchema,
  name: nameSchema.optional(),
  /** Null takes the agent out of its team. */
  teamId: idSchema.nullish(),
  /** Null unlinks the agent from its member. */
  memberId: idSchema.nullish(),
  freezeOnOutOfPolicy: z.boolean().optional(),
})

export async function updateAgent(
  tx: LedgerTx,
  actor: Actor,
  { id, teamId, ...data }: z.output<typeof agentChangesSchema>,
): Promise<Agent> {
  const before = await requireUnarchivedAgent(tx, id)
  if (data.name && data.name !== before.name) await requireFreeName(tx, data.name)
  if (data.memberId) await requireMember(tx, data.memberId)
  const agent = await tx.db.agent.update({ where: { id }, data })
  const changes = changesBetween(before, agent)
  if (changes.length > 0) tx.audit({ type: 'agent.updated', actor, agentId: id, subjectId: id, data: { changes } })
  return teamId === undefined ? agent : setAgentTeam(tx, actor, { agentId: id, teamId })
}
