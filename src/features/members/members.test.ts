import { expect, it } from 'vitest'
import { addAgent, OPERATOR } from '@/testing/factories'
import { outcomeOf, useDashboard } from '../testing/dashboard'
import { changeRole } from './set-role'

const dashboard = useDashboard()
const { server } = dashboard

it('keeps the last owner', async () => {
  const { api, memberId: id } = await dashboard.addOwner()
  expect(await outcomeOf(api.members.leave.mutate())).toBe('last_owner')
  expect(await outcomeOf(api.members.remove.mutate({ id }))).toBe('last_owner')
  expect(await outcomeOf(api.members.setRole.mutate({ id, role: 'admin' }))).toBe('last_owner')
})

it.each(['leave', 'demote each other'])('keeps one of two owners who %s at once', async (action) => {
  const first = await dashboard.addOwner()
  const { organizationId } = first
  const owners = [first, await dashboard.addColleague(organizationId, 'owner')]
  const outcomes = await Promise.all(
    owners.map(({ api }, index) =>
      outcomeOf(
        action === 'leave'
          ? api.members.leave.mutate()
          : api.members.setRole.mutate({ id: owners[1 - index]!.memberId, role: 'viewer' }),
      ),
    ),
  )
  expect(outcomes.filter((outcome) => outcome === 'ok')).toHaveLength(1)
  expect(await server.services.db.member.count({ where: { organizationId, role: 'owner' } })).toBe(1)
})

it('refuses a change whose author lost their role while it waited for the lock', async () => {
  const { organizationId } = await dashboard.addOwner()
  const admin = await dashboard.addColleague(organizationId, 'admin')
  const { ledger, pool } = server.services
  const waiters = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
  const { freezing } = await ledger.change(organizationId, async (tx) => {
    await changeRole(tx, OPERATOR, { id: admin.memberId, role: 'viewer' })
    const freezing = outcomeOf(admin.api.organization.freeze.mutate())
    await expect.poll(async () => (await pool.query(waiters)).rowCount).toBe(1)
    return { freezing }
  })
  expect(await freezing).toBe('forbidden')
})

it('follows a switch, and falls back to the first organization after a removal', async () => {
  const owner = await dashboard.addOwner()
  const person = await dashboard.addColleague(owner.organizationId, 'owner')
  const activeId = async () => (await person.api.organization.get.query()).id
  const { organizationId: secondId } = await person.api.organization.create.mutate({ name: 'Second' })
  expect(await activeId()).toBe(secondId)
  await person.api.session.switchOrganization.mutate({ id: owner.organizationId })
  expect(await activeId()).toBe(owner.organizationId)
  await owner.api.members.remove.mutate({ id: person.memberId })
  expect(await activeId()).toBe(secondId)
})

it('does not act on another organization than the one that a page shows', async () => {
  const owner = await dashboard.addOwner()
  const tab = dashboard.visit({ cookie: owner.cookie(), 'x-budgetbrake-organization': owner.organizationId })
  expect(await outcomeOf(tab.api.organization.get.query())).toBe('ok')
  await owner.api.organization.create.mutate({ name: 'Second' })
  expect(await outcomeOf(tab.api.organization.freeze.mutate())).toBe('organization_changed')
})

it('lets a member freeze only their own agent, which outlasts them', async () => {
  const { api, organizationId } = await dashboard.addOwner()
  const member = await dashboard.addColleague(organizationId, 'member')
  const { id } = await addAgent(server, { organizationId })
  expect(await outcomeOf(member.api.agents.freeze.mutate({ id }))).toBe('forbidden')
  await api.agents.update.mutate({ id, memberId: member.memberId })
  expect((await member.api.agents.freeze.mutate({ id })).status).toBe('frozen')

  await member.api.members.leave.mutate()
  expect(await outcomeOf(member.api.agents.get.query({ id }))).toBe('no_organization')
  expect(await api.agents.get.query({ id })).toMatchObject({ memberId: null, memberName: null })
})
