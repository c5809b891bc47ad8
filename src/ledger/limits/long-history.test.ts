import { expect, onTestFinished, test } from 'vitest'
import { addAgent, startTestServer } from '@/testing/factories'
import { addRule, limit } from '@/testing/rules'

test('payments go on while a limit is made over 100,000 earlier ones, and it counts them all', async () => {
  const server = await startTestServer()
  onTestFinished(server.stop)
  server.clock.at = new Date('2030-01-15T12:00:00Z')
  const agent = await addAgent(server, { policy: { dailyCapUsd: '1000' } })
  await agent.authorize()
  // Each has a path of its own, so that none can be grouped and the sum takes its longest.
  await server.services.pool.query(`
    CREATE TEMPORARY TABLE earlier AS SELECT p.*, n FROM payments p, generate_series(1, 99999) n;
    UPDATE earlier SET id = id || n, idempotency_key = n, reference = n, fingerprint = n,
      facts = facts || jsonb_build_object('path', '/weather/' || n),
      status = 'settled', delivery = 'delivered', closed_at = created_at, created_at = created_at - interval '2 days';
    ALTER TABLE earlier DROP n;
    INSERT INTO payments SELECT * FROM earlier;
    ANALYZE payments`)

  const isSumming = async () => {
    const query =
      "SELECT FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'FETCH%' AND backend_xid IS NULL AND xact_start IS NOT NULL"
    return (await server.services.pool.query(query)).rowCount > 0
  }
  let isMade = false
  const making = addRule(server, agent, 'org', {
    ...limit({ maxUsd: '9999', window: 'month' }),
    when: { pathPrefixes: ['/weather'] },
  }).finally(() => (isMade = true))
  let [paid, paidDuringSum] = [0, 0]
  while (!isMade) {
    const before = await isSumming()
    expect((await agent.authorize()).decision).toBe('allow')
    paid++
    if (before && (await isSumming())) paidDuringSum++
  }
  await making
  expect(paidDuringSum).toBeGreaterThan(0)
  expect((await agent.api.getBudget.query()).scopeLimits).toMatchObject([{ usedPayments: 100_000 + paid }])
})
