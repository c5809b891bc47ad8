import { expect, test } from 'vitest'
import { entitlementsOf } from '@/features/plans/entitlements'
import { useTestServer } from '@/testing/books'
import { addAgent } from '@/testing/factories'
import { run } from '../testing/command'

const server = useTestServer()
const plans = (...args: string[]) => run(['plans', ...args], server.environment)

test('an operator turns plans on, prices one, assigns it and lists it', async () => {
  const { organizationId } = await addAgent(server)
  expect((await plans('assign', 'Business', '--organization', 'Test')).stdout).toContain('Plans are off')
  expect(await plans('price', 'business', '1.299,50', '€')).toMatchObject({ stdout: 'Business: €1299.50 a month.\n' })
  expect((await plans('on')).code).toBe(0)

  const { plan } = await entitlementsOf(server.services, organizationId)
  expect(plan).toEqual({ name: 'business', priceEur: '1299.50', trialEndsAt: null })
  expect((await plans('list')).stdout).toContain(`${organizationId} "Test": Business\n`)
})

test("an organization's name cannot steer the operator's terminal", async () => {
  const { organizationId: id } = await addAgent(server)
  await addAgent(server)
  await server.services.db.organization.update({ where: { id }, data: { name: 'a\u009b2J\u202eb' } })
  const shown = String.raw`${id} "a\u009b2J\u202eb"`
  expect((await plans('list')).stdout).toContain(shown)
  expect((await plans('assign', 'team')).stderr).toContain(shown)
})

test('a plan or a price that cannot be read is refused with its cause', async () => {
  expect(await plans('assign', 'gold')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('free, team or business'),
  })
  expect(await plans('price', 'team', '$49')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('must be in euros'),
  })
})
