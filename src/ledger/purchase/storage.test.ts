import { randomBytes } from 'node:crypto'
import { expect, test } from 'vitest'
import { DAY_MS, MINUTE_MS } from '@/core/time'
import { useTestServer } from '@/testing/books'
import { challenge, offer, SELLER_HOST } from '@/testing/challenges'
import { addAgent } from '@/testing/factories'
import { sweep } from '../sweep'

const server = useTestServer()
// Random, so that Postgres cannot compress it.
const noise = (length: number) => randomBytes(length).toString('base64url').slice(0, length)
const wideNoise = (length: number) => String.fromCharCode(...[...randomBytes(length)].map((byte) => 0x4e00 + byte * 64))
const many = (count: number, call) => Promise.all(Array.from({ length: count }, call))

function largestRequest(host: string) {
  const [url, named, offered] = [0, 1, 2].map(() => `https://${host}/${noise(7900)}`)
  return {
    url,
    idempotencyKey: noise(255),
    context: Object.fromEntries(Array.from({ length: 20 }, () => [wideNoise(500), wideNoise(500)])),
    paymentRequired: challenge([offer({ resource: offered })], { url: named, description: wideNoise(500) }),
  }
}

/** The bytes of every row that the organization has, in any table. */
async function storedBytes({ organizationId }) {
  const { pool } = server.services
  const tables = await pool.query(
    `SELECT table_name FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
    WHERE column_name = 'organization_id' AND table_type = 'BASE TABLE'`,
  )
  const sizes = tables.rows.map(
    ({ table_name }) => `SELECT pg_column_size(t.*) AS size FROM ${table_name} t WHERE organization_id = $1`,
  )
  const sum = await pool.query(`SELECT sum(size)::int FROM (${sizes.join(' UNION ALL ')}) sizes`, [organizationId])
  return sum.rows[0].sum
}

async function passMinute() {
  server.clock.aheadMs += MINUTE_MS
  await sweep(server.services)
}

test('a loop of the largest denials stores 10 MB and then a few lines a minute, and each is still counted', async () => {
  const agent = await addAgent(server)
  const deny = () => agent.authorize(largestRequest(`${noise(60).toLowerCase()}.example.org`))
  for (const count of [100, 50]) await many(count, deny).then(passMinute)
  const before = await storedBytes(agent)
  expect(before).toBeLessThan(10.2e6)

  for (const count of [20, 20]) await many(count, deny).then(passMinute)
  expect((await storedBytes(agent)) - before).toBeLessThan(2 * 10_000)
  const where = { agentId: agent.id, type: 'payment.denied' }
  const events = await server.services.db.auditEvent.findMany({ where, orderBy: { sequence: 'asc' } })
  expect(events.reduce((sum, { data }) => sum + (data.count ?? 1), 0)).toBe(190)
  expect(events.at(-1).data).toMatchObject({ count: 17, counts: { host_not_allowed: 17 } })
  expect((await agent.authorize()).decision).toBe('allow')

  server.clock.aheadMs += DAY_MS
  await deny()
  const latest = { where: { agentId: agent.id }, orderBy: { createdAt: 'desc' } }
  expect(Object.keys((await server.services.db.decision.findFirst(latest)).detail.context)).toHaveLength(20)
})

test('a loop of the largest holds stores 10 MB, and leaves the inbox open to other agents', async () => {
  const agent = await addAgent(server, { payees: [] })
  const hold = () => agent.authorize(largestRequest(SELLER_HOST))
  await many(80, hold)
  server.clock.aheadMs += 15 * MINUTE_MS
  await many(60, hold)
  expect(await hold()).toMatchObject({ error: 'approval_queue_full', message: expect.stringContaining('10 MB') })
  const held = await server.services.db.approval.count({ where: { agentId: agent.id } })
  expect(held).toBeGreaterThan(80)
  expect(held).toBeLessThan(120)
  const other = await addAgent(server, { organizationId: agent.organizationId, payees: [] })
  expect((await other.authorize()).decision).toBe('step_up')
})

test('a loop of the largest chat rules is stopped for a day', async () => {
  const agent = await addAgent(server)
  const propose = () =>
    agent.api.proposeRule.mutate({
      name: 'loop',
      when: { pathPrefixes: Array.from({ length: 100 }, () => `/${noise(250)}`) },
      then: { action: 'deny' },
      expiresInMinutes: 1,
    })
  const loop = async () => {
    for (let count = 1; count <= 100; count++) {
      await propose()
      if (count % 5 === 0) server.clock.aheadMs += MINUTE_MS
    }
  }
  await expect(loop()).rejects.toThrow('2 MB of rule history')
  expect(await storedBytes(agent)).toBeLessThan(6e6)
  server.clock.aheadMs += DAY_MS
  expect((await propose()).name).toContain('loop')
})
