import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import { newId } from '@/core/ids'
import { idSchema, nameSchema } from '@/core/schemas'
import type { Team } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { type Precount, withPrecount } from '@/ledger/limits/count-limit'
import { type Holder, MAX_RULES_PER_SCOPE, type RuleDraft } from '@/policy/rules/rule'
import { ruleSchema } from '@/policy/rules/schema'
import { adminProcedure } from '../procedures/builders'
import { insertRule } from '../rules/change-rules'
import { newRuleSetVersion } from '../rules/versions'
import { MAX_TEAMS, requireFreeTeamName, requireTeam } from './team'
import { setAgentTeam } from './team-agents'
import { addTeamMember } from './team-members'
import { readTeamView } from './view'

/** Each is added by itself, while payments wait for the lock. */
const MOST_FIRST_JOINERS = 100

export interface NewTeam {
  /** Given where a head start was made for its limits. */
  id?: string
  name: string
  rules?: RuleDraft[]
  agentIds?: string[]
  memberIds?: string[]
}

export async function createTeam(tx: LedgerTx, actor: Actor, input: NewTeam, precount?: Precount): Promise<Team> {
  const { db, organizationId } = tx
  const { id = newId('team'), name, rules = [], agentIds = [], memberIds = [] } = input
  await requireFreeTeamName(tx, name)
  if ((await db.team.count({ where: { organizationId, deletedAt: null } })) >= MAX_TEAMS)
    throw fault('conflict', 'too_many_teams', `An organization can have ${MAX_TEAMS} teams. Delete one first.`)

  await db.team.create({ data: { id, organizationId, name, createdAt: tx.now } })
  tx.audit({ type: 'team.created', actor, subjectId: id, data: { name } })
  const holder: Holder = { scope: 'team', scopeId: id }
  for (const rule of rules) await insertRule(tx, actor, holder, rule, { precount })
  if (rules.length > 0) await newRuleSetVersion(tx, actor, holder)
  for (const agentId of agentIds) await setAgentTeam(tx, actor, { agentId, teamId: id })
  for (const memberId of memberIds) await addTeamMember(tx, actor, { id, memberId })
  return requireTeam(tx, id)
}

const inputSchema = z.strictObject({
  name: nameSchema,
  rules: z.array(ruleSchema).max(MAX_RULES_PER_SCOPE).default([]),
  agentIds: z.array(idSchema).max(MOST_FIRST_JOINERS).optional(),
  memberIds: z.array(idSchema).max(MOST_FIRST_JOINERS).optional(),
})

export const create = adminProcedure.input(inputSchema).mutation(async ({ ctx, input }) => {
  const id = newId('team')
  const rules = input.rules.map((rule) => ({ ...rule, scope: 'team' as const, scopeId: id }))
  const team = await withPrecount(ctx.services, ctx.organizationId, rules, (precount) =>
    ctx.ledger.change((tx) => createTeam(tx, ctx.actor, { ...input, id }, precount)),
  )
  return readTeamView(ctx, team)
})
