import { expect, it } from 'vitest'
import { addAgent } from '@/testing/factories'
import { limit } from '@/testing/rules'
import { askApproval, costing, outcomeOf, pay, useDashboard } from '../testing/dashboard'

const dashboard = useDashboard()

it.each(['viewer', 'member'] as const)('shows a %s nothing of a team until they are in it', async (role) => {
  const { api: admin, organizationId } = await dashboard.addOwner()
  const { api, memberId } = await dashboard.addColleague(organizationId, role)
  const agent = await addAgent(dashboard.server, { organizationId })
  const ownAgent = await addAgent(dashboard.server, { organizationId })
  await admin.teams.create.mutate({ name: 'Own', agentIds: [ownAgent.id], memberIds: [memberId] })
  const team = await admin.teams.create.mutate({
    name: 'Skunkworks',
    agentIds: [agent.id],
    rules: [
      { ...limit({ maxUsd: '0.77' }), name: 'skunk-cap' },
      { name: 'skunk-watch', then: { action: 'warn' } },
    ],
  })
  const perTeam = await admin.rules.create.mutate({ scope: 'org', rule: limit({ maxUsd: '0.9', per: 'team' }) })
  await pay(ownAgent, costing(5))
  const paymentId = await pay(agent, costing(60))
  const approvalId = await askApproval(agent)
  await agent.authorize(costing(50))

  const denial = async () => (await api.payments.denials.list.query()).items[0]
  const readAll = async () =>
    [
      await api.teams.list.query(),
      await api.agents.list.query(),
      await api.agents.get.query({ id: agent.id }),
      await api.payments.list.query(),
      await api.payments.get.query({ id: paymentId }),
      await api.payments.denials.get.query({ id: (await denial()).id }),
      await api.payments.denials.list.query(),
      await api.approvals.list.query(),
      await api.approvals.get.query({ id: approvalId }),
      await api.rules.list.query({ scope: 'org' }),
      await api.overview.get.query(),
    ].map((answer) => new RegExp(`skunk|${team.id}|"0\\.77"`, 'i').test(JSON.stringify(answer)))
  const holder = { scope: 'team', scopeId: team.id } as const
  const askByName = () =>
    Promise.all(
      [
        api.teams.get.query({ id: team.id }),
        api.rules.list.query(holder),
        api.rules.versions.query(holder),
        api.budgets.breakdown.query({ kind: 'rule', id: team.rules[0].id, money: 'test' }),
      ].map(outcomeOf),
    )
  const spenders = async (bucket?: string) =>
    (await api.budgets.breakdown.query({ kind: 'rule', id: perTeam.id, money: 'test', bucket })).agents.map(
      ({ id }) => id,
    )

  expect(await readAll()).not.toContain(true)
  expect(await askByName()).toEqual(Array(4).fill('not_found'))
  expect((await denial()).teamRulesVersion).toBeNull()
  expect((await denial()).rules.map(({ name, usedUsd }) => [name, usedUsd])).toEqual([['cap', undefined]])
  expect((await api.rules.list.query()).items[0].bars).toMatchObject([{ spentUsd: '0.05', buckets: [{ name: 'Own' }] }])
  expect([await spenders(), await spenders(team.id)]).toEqual([[ownAgent.id], []])

  await admin.teams.addMember.mutate({ id: team.id, memberId })
  expect(await readAll()).not.toContain(false)
  expect(await askByName()).toEqual(Array(4).fill('ok'))
  expect((await denial()).rules.map(({ usedUsd }) => usedUsd)).toEqual(['0.60', undefined, '0.60'])

  await admin.teams.removeMember.mutate({ id: team.id, memberId })
  expect(await readAll()).not.toContain(true)
})
