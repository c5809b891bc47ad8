import { newId } from '@/core/ids'
import { updateAgent } from '@/features/agents/save-agent'
import { setMemberCap } from '@/features/members/change-member'
import { addMember } from '@/features/people/membership'
import { createRule, updateRule } from '@/features/rules/change-rules'
import { setAgentTeam } from '@/features/teams/assignments'
import { createTeam } from '@/features/teams/change-team'
import type { Rule as RuleRow } from '@/generated/prisma/client'
import { withPrecount } from '@/ledger/limits/count-limit'
import type { Holder } from '@/policy/rules/rule'
import { ruleSchema } from '@/policy/rules/schema'
import { OPERATOR, type TestAgent, type TestServer } from './factories'

/** A daily limit named `cap`, but for what is overridden. */
export function limit(then: object) {
  return { name: 'cap', then: { action: 'limit', window: 'day', ...then } }
}

/** Saves a rule as the dashboard does, on a team, or on the agent or its organization. */
export function addRule({ services }: TestServer, agent: TestAgent, on: Holder | 'agent' | 'org', input: unknown) {
  const holder = typeof on === 'string' ? { scope: on, scopeId: on === 'agent' ? agent.id : agent.organizationId } : on
  const rule = ruleSchema.parse(input)
  return withPrecount(services, agent.organizationId, [{ ...holder, ...rule }], (precount) =>
    agent.change((tx) => createRule(tx, OPERATOR, { ...holder, rule }, { precount })),
  )
}

export function editRule({ services }: TestServer, agent: TestAgent, { id, scope, scopeId }: RuleRow, input: unknown) {
  const rule = ruleSchema.parse(input)
  return withPrecount(services, agent.organizationId, [{ scope, scopeId, ...rule }], (precount) =>
    agent.change((tx) => updateRule(tx, OPERATOR, { id, rule }, precount)),
  )
}

export async function addTeam({ change }: TestAgent, name: string): Promise<Holder> {
  const { id } = await change((tx) => createTeam(tx, OPERATOR, { name }))
  return { scope: 'team', scopeId: id }
}

export function moveAgent({ change, id }: TestAgent, team: Holder) {
  return change((tx) => setAgentTeam(tx, OPERATOR, { agentId: id, teamId: team.scopeId }))
}

/** A person with no cap yet, whom these agents are linked to. */
export async function addPerson(agents: TestAgent[]) {
  const [{ change }] = agents
  const { id } = await change(async (tx) => {
    const userId = newId('user')
    await tx.db.user.create({ data: { id: userId, name: 'Member', email: `${userId}@example.com` } })
    const member = await addMember(tx, OPERATOR, { userId, role: 'member' })
    for (const agent of agents) await updateAgent(tx, OPERATOR, { id: agent.id, memberId: member.id })
    return member
  })
  return { id, setCap: (dailyCapMicros: bigint) => change((tx) => setMemberCap(tx, OPERATOR, { id, dailyCapMicros })) }
}
