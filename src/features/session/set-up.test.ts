import { expect, it } from 'vitest'
import { SIGN_UPS_PER_SOURCE, countSignUp } from '@/platform/auth/limits'
import { issueSetupLink } from '../people/setup-link'
import { newEmail, outcomeOf, PASSWORD, useDashboard } from '../testing/dashboard'

const dashboard = useDashboard({ BUDGETBRAKE_OPEN_SIGN_UP: 'true' })
const { server } = dashboard
const registration = () => ({ name: 'Owner', email: newEmail(), password: PASSWORD, organizationName: 'First' })

it('makes one first owner from the link that every replica prints, and signs them in', async () => {
  const link = await issueSetupLink(server.services)
  expect(await issueSetupLink((await server.addReplica()).services)).toBe(link)
  const token = new URL(link!).searchParams.get('token')!
  const { api } = dashboard.visit()
  expect(await api.session.status.query()).toEqual({ needsSetup: true, openSignUp: true })
  expect(await outcomeOf(api.session.setUp.mutate({ ...registration(), token: 'a guess' }))).toBe('invalid_link')
  expect(await outcomeOf(api.session.signUp.mutate(registration()))).toBe('not_set_up')

  const rivals = [1, 2, 3, 4].map(() => dashboard.visit().api)
  const outcomes = await Promise.all(
    rivals.map((rival) => outcomeOf(rival.session.setUp.mutate({ ...registration(), token }))),
  )
  expect(outcomes.toSorted()).toEqual(['already_set_up', 'already_set_up', 'already_set_up', 'ok'])
  expect(await rivals[outcomes.indexOf('ok')]!.session.me.query()).toMatchObject({
    member: { role: 'owner' },
    organization: { name: 'First' },
  })
  expect([await server.services.db.user.count(), await server.services.db.organization.count()]).toEqual([1, 1])
  expect(await issueSetupLink(server.services)).toBeUndefined()
})

it('gives whoever signs up an organization of their own, and never an account that exists', async () => {
  const existing = await dashboard.addPerson()
  const { api } = dashboard.visit()
  const organizations = await server.services.db.organization.count()
  const again = { ...registration(), email: existing.user.email.toUpperCase() }
  expect(await outcomeOf(api.session.signUp.mutate(again))).toBe('email_taken')
  expect(await server.services.db.organization.count()).toBe(organizations)

  const { organizationId } = await api.session.signUp.mutate(registration())
  expect((await api.session.me.query())?.organizations).toEqual([{ id: organizationId, name: 'First', role: 'owner' }])
})

it('limits sign-ups from one source', async () => {
  await dashboard.addPerson()
  const headers = { 'x-budgetbrake-source': '192.0.2.1' }
  for (let count = 0; count < SIGN_UPS_PER_SOURCE; count++) await countSignUp(server.services, new Headers(headers))
  expect(await outcomeOf(dashboard.visit(headers).api.session.signUp.mutate(registration()))).toBe('too_many_attempts')
})
