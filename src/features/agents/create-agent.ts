import { z } from 'zod'
import { payableAddressSchema } from '@/chains/addresses'
import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import { newId } from '@/core/ids'
import { idSchema, nameSchema } from '@/core/schemas'
import type { Agent, WalletMode } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Policy } from '@/policy/policy'
import { defaultRules, MAX_RULES_PER_SCOPE, type RuleDraft } from '@/policy/rules/rule'
import { ruleSchema } from '@/policy/rules/schema'
import { policySchema, toPolicyView } from '@/rails/policy'
import { requireMember } from '../members/member'
import { adminProcedure } from '../procedures/builders'
import { insertRule } from '../rules/change-rules'
import { keepRuleSet } from '../rules/versions'
import { setAgentTeam } from '../teams/team-agents'
import { requireFreeName } from './agent'
import { changeAgent } from './change-agent'
import { keepPolicyVersion } from './set-policy'
import { setWallet } from './set-wallet'

export const MAX_AGENTS = 1000

export interface NewAgent {
  name: string
  policy: Policy
  /** Left out, it gets the default ones. */
  rules?: RuleDraft[]
  walletAddress?: string | null
  walletMode?: WalletMode
  teamId?: string | null
  memberId?: string | null
  /** On unless it is turned off. */
  freezeOnOutOfPolicy?: boolean
}

export async function createAgent(tx: LedgerTx, actor: Actor, input: NewAgent): Promise<Agent> {
  const { db, organizationId } = tx
  const { name, walletAddress, teamId, memberId = null, freezeOnOutOfPolicy = true } = input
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
  return walletAddress ? setWallet(tx, actor, { id, address: walletAddress, mode: input.walletMode }) : agent
}

const inputSchema = z.strictObject({
  name: nameSchema,
  policy: policySchema,
  walletAddress: payableAddressSchema.nullish(),
  rules: z.array(ruleSchema).max(MAX_RULES_PER_SCOPE).optional(),
  teamId: idSchema.nullish(),
  memberId: idSchema.nullish(),
  freezeOnOutOfPolicy: z.boolean().optional(),
})

export const create = adminProcedure
  .input(inputSchema)
  .mutation(({ ctx, input }) => changeAgent(ctx, (tx) => createAgent(tx, ctx.actor, input)))
