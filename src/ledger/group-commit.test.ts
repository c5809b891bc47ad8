import { expect, test } from 'vitest'
import { holdLock, spentToday, useTestServer } from '@/testing/books'
import { addAgent, type TestAgent } from '@/testing/factories'

const server = useTestServer()
const sql = (text: string, values?: unknown[]) => server.services.pool.query(text, values)

/** Writes an event named for its index. */
function submit({ organizationId, id: agentId, keyId }: TestAgent, index: number | string) {
  return server.services.ledger.submit({
    caller: { organizationId, agentId, keyId, sourceAddress: '' },
    needs: () => [],
    run: (books) => books.audit({ type: 'agent.updated', actor: { type: 'system' }, agentId, subjectId: `${index}` }),
  })
}

async function written({ id }: TestAgent) {
  const query =
    "SELECT subject_id, xmin::text FROM audit_events WHERE agent_id = $1 AND type = 'agent.updated' ORDER BY sequence"
  return (await sql(query, [id])).rows
}

test('requests that wait together commit together, in their order', async () => {
  const agent = await addAgent(server)
  await Promise.all([0, 1, 2].map((index) => submit(agent, index)))
  const rows = await written(agent)
  expect(rows.map((row) => row.subject_id)).toEqual(['0', '1', '2'])
  expect(new Set(rows.map((row) => row.xmin)).size).toBe(1)
})

test('a request that Postgres refuses fails alone', async () => {
  const agent = await addAgent(server)
  const outcomes = await Promise.allSettled([submit(agent, 0), submit(agent, '\0'), submit(agent, 2)])
  expect(outcomes.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled'])
  expect((await written(agent)).map((row) => row.subject_id)).toEqual(['0', '2'])
})

test("one agent's flood is refused before it fills the queue", async () => {
  const flooding = await addAgent(server)
  const other = await addAgent(server, { organizationId: flooding.organizationId })
  const outcomes = await Promise.allSettled([
    ...Array.from({ length: 501 }, (_, index) => submit(flooding, index)),
    submit(other, 0),
  ])
  expect(outcomes.slice(499)).toMatchObject([
    { status: 'fulfilled' },
    { reason: { code: 'agent_busy' } },
    { status: 'fulfilled' },
  ])
})

test('a stuck lock makes its own organization busy, and no other', async () => {
  const [stuck, other] = [await addAgent(server), await addAgent(server)]
  const release = await holdLock(server, stuck)
  const waiting = stuck.authorize().catch((error: unknown) => error)
  expect((await other.authorize()).decision).toBe('allow')
  expect(await waiting).toMatchObject({ data: { error: 'agent_busy' } })
  await release()
  expect(await spentToday(stuck)).toBe('0.00')
  expect((await stuck.authorize()).decision).toBe('allow')
})

test('a change that cannot get the lock says so', async ({ onTestFinished }) => {
  const agent = await addAgent(server)
  onTestFinished(await holdLock(server, agent))
  await expect(agent.change(() => Promise.resolve())).rejects.toMatchObject({ code: 'busy' })
})

test('a connection lost in the commit is answered as unknown, and the key finds out', async () => {
  const agent = await addAgent(server)
  await sql(`CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(5); RETURN NULL; END';
    CREATE CONSTRAINT TRIGGER hang_up AFTER INSERT ON payments INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hang_up()`)
  await expect(agent.authorize({ idempotencyKey: 'a' })).rejects.toMatchObject({
    data: { error: 'payment_outcome_unknown' },
  })
  await sql('DROP TRIGGER hang_up ON payments')
  expect(await agent.authorize({ idempotencyKey: 'a' })).toMatchObject({ decision: 'allow', replayed: false })
  expect(await spentToday(agent)).toBe('0.01')
})
