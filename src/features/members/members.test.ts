import { expect, it } from 'vitest'
import { actorOf } from '@/core/caller'
import { addAgent, OPERATOR } from '@/testing/factories'
import { findLiveKey } from '../agent-api/procedures'
import { createKey } from '../keys/keys'
import { askApproval, askMandate, outcomeOf, useDashboard } from '../testing/dashboard'
import { changeRole } from './change-member'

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

/** Gives `works` for a key that works, and otherwise the error. */
const tryKey = (key: string) =>
  findLiveKey(server.services, `Bearer ${key}`).then(
    () => 'works',
    ({ code }) => code,
  )

it.each(['is removed', 'leaves'])('revokes the keys that a person made or held when that person %s', async (how) => {
  const { api, organizationId } = await dashboard.addOwner()
  const admin = await dashboard.addColleague(organizationId, 'admin')
  const [linked, other] = [await addAgent(server, { organizationId }), await addAgent(server, { organizationId })]
  const [approvalId, mandateId] = [await askApproval(linked), await askMandate(linked)]
  const othersApprovalId = await askApproval(other)
  await api.agents.update.mutate({ id: linked.id, memberId: admin.memberId })
  const made = await admin.api.agents.keys.create.mutate({ agentId: other.id })
  const owners = await api.agents.keys.create.mutate({ agentId: other.id })
  const elsewhere = await dashboard.addOwner()
  const abroad = await addAgent(server, { organizationId: elsewhere.organizationId })
  const madeAbroad = await abroad.change((tx) =>
    createKey(tx, actorOf({ type: 'person', user: admin.user }), { agentId: abroad.id, name: 'k' }),
  )

  const doomed = [linked.keyId, made.id].sort()
  const { items } = await admin.api.members.keys.query({ id: admin.memberId })
  expect(items.map(({ id }) => id).sort()).toEqual(doomed)
  const { revokedKeyIds } = await (how === 'leaves'
    ? admin.api.members.leave.mutate()
    : api.members.remove.mutate({ id: admin.memberId }))
  expect(revokedKeyIds.sort()).toEqual(doomed)

  await api.agents.unfreeze.mutate({ id: linked.id })
  expect(await outcomeOf(linked.authorize())).not.toBe('ok')
  const keys = [linked, made, other, owners, madeAbroad].map(({ key }) => tryKey(key))
  expect(await Promise.all(keys)).toEqual(['unauthorized', 'unauthorized', 'works', 'works', 'works'])
  expect((await api.approvals.get.query({ id: approvalId })).status).toBe('expired')
  expect((await api.mandates.get.query({ id: mandateId })).status).toBe('revoked')
  expect((await api.approvals.get.query({ id: othersApprovalId })).status).toBe('pending')
  const events = await api.audit.list.query({ type: 'key.revoked' })
  expect(events.items.map(({ data }) => data.cause)).toEqual(['member_removed', 'member_removed'])
  expect((await api.agents.keys.list.query({ agentId: other.id })).items).toMatchObject([
    { createdBy: { name: 'Owner' }, creatorHasLeft: false },
    { createdBy: { name: 'admin' }, creatorHasLeft: true },
    { createdBy: OPERATOR, creatorHasLeft: false },
  ])
})

it('removes nobody if it would revoke other keys than those that were shown', async () => {
  const { api, organizationId } = await dashboard.addOwner()
  const admin = await dashboard.addColleague(organizationId, 'admin')
  const agent = await addAgent(server, { organizationId })
  const id = admin.memberId
  const show = async () => ({ expectedKeysVersion: (await api.members.keys.query({ id })).version })
  const shown = await show()
  const { key } = await admin.api.agents.keys.create.mutate({ agentId: agent.id })

  expect(await outcomeOf(api.members.remove.mutate({ id, ...shown }))).toBe('keys_changed')
  expect(await outcomeOf(admin.api.members.leave.mutate(shown))).toBe('keys_changed')
  expect(await tryKey(key)).toBe('works')
  await api.members.remove.mutate({ id, ...(await show()) })
  expect(await tryKey(key)).toBe('unauthorized')
})
