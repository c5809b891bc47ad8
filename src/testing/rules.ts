import { newId } from '@/core/ids'
import { createRule, updateRule } from '@/features/rules/change-rules'
import type { Rule as RuleRow } from '@/generated/prisma/client'
import { withHeadStart } from '@/ledger/limits/count-limit'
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
  return withHeadStart(services, agent.organizationId, [{ ...holder, ...rule }], (headStart) =>
    agent.change((tx) => createRule(tx, OPERATOR, { ...holder, rule }, { headStart })),
  )
}

export function editRule({ services }: TestServer, agent: TestAgent, { id, scope, scopeId }: RuleRow, input: unknown) {
  const rule = ruleSchema.parse(input)
  return withHeadStart(services, agent.organizationId, [{ scope, scopeId, ...rule }], (headStart) =>
    agent.change((tx) => updateRule(tx, OPERATOR, { id, rule }, headStart)),
  )
}

export async function addTeam({ change, organizationId }: TestAgent, name: string): Promise<Holder> {
  const { id } = await change(({ db, now }) =>
    db.team.create({ data: { id: newId('team'), organizationId, name, createdAt: now } }),
  )
  return { scope: 'team', scopeId: id }
}

export function moveAgent({ change, id }: TestAgent, team: Holder) {
  return change(({ db }) => db.agent.update({ where: { id }, data: { teamId: team.scopeId } }))
}

/** A person with no cap yet, whom these agents are linked to. */
export async function addPerson(agents: TestAgent[]) {
  const [{ change, organizationId }] = agents
  const id = newId('member')
  await change(async ({ db, now }) => {
    const user = await db.user.create({ data: { id: newId('user'), name: 'Member', email: `${id}@example.com` } })
    await db.member.create({ data: { id, organizationId, userId: user.id, role: 'member', createdAt: now } })
    await db.agent.updateMany({ where: { id: { in: agents.map((agent) => agent.id) } }, data: { memberId: id } })
  })
  return {
    id,
    setCap: (dailyCapMicros: bigint) =>
      change(({ db }) => db.member.update({ where: { id }, data: { dailyCapMicros } })),
  }
}
