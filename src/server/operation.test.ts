import { fork } from 'node:child_process'
import { once } from 'node:events'
import { get } from 'node:http'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { packageRoot } from '@/platform/package-root'
import { readSettings } from '@/platform/settings'
import { useCards } from '@/rails/card/testing/cards'
import { createServices } from '@/rails/services'
import { holdLock } from '@/testing/books'
import { challenge } from '@/testing/challenges'
import { createTestDatabase } from '@/testing/database'
import { addAgent, agentClient } from '@/testing/factories'
import { launchServer } from './testing/command'
import { TOKEN_HEADER } from './worker/fork-worker'

const { server, standIn, addCardholder } = useCards()
const outcomeOf = (call: Promise<unknown>) => call.catch((error) => error.data?.error ?? error.message)

/** The real process, on the same database and the machine's time. */
function launchReplica(settings = {}) {
  server.clock.at = undefined
  standIn.clock.aheadMs = 0
  return launchServer(['serve'], { ...server.environment, ...settings })
}

test('on SIGTERM, readiness fails and waits end, while payments go on for the time set', async () => {
  const real = await launchReplica({ BUDGETBRAKE_DRAIN_SECONDS: '4' })
  const [agent, held] = [await addAgent(server), await addAgent(server, { payees: [] })]
  const api = agentClient(real.url, agent.key)
  const { approvalId } = await held.authorize()
  await agent.authorize({ keyGenerated: true, clientId: 'silent' })
  const waits = [
    agentClient(real.url, held.key).getApprovalStatus.query({ approvalId, waitSeconds: 50 }),
    agent.authorize({ keyGenerated: true, clientId: 'other' }, api),
  ].map(outcomeOf)
  expect((await agent.authorize({}, api)).decision).toBe('allow')

  const ended = real.stop()
  expect(await Promise.all(waits)).toEqual(['agent_busy', 'agent_busy'])
  const [ready, alive] = await Promise.all(['readyz', 'healthz'].map((path) => fetch(`${real.url}/${path}`)))
  expect([ready.status, alive.status, alive.headers.get('connection')]).toEqual([503, 200, 'close'])
  expect((await agent.authorize({}, api)).decision).toBe('allow')
  expect((await ended).code).toBe(0)
})

test('a payment and a card that are being decided when it stops listening get their answers', async () => {
  const real = await launchReplica()
  const { agent, swipe } = await addCardholder({ webhookOrigin: real.url })
  const release = await holdLock(server, agent)
  const [deciding, swiping] = [agent.authorize({}, agentClient(real.url, agent.key)), swipe(100)]
  const { db } = server.services
  await expect.poll(() => db.agentKey.count({ where: { id: agent.keyId, lastUsedAt: null } })).toBe(0)
  await expect.poll(() => db.stripeConnection.count({ where: { lastRealTimeEventAt: null } })).toBe(0)

  const ended = real.stop()
  await expect.poll(() => outcomeOf(fetch(`${real.url}/healthz`))).toBe('fetch failed')
  await release()
  expect((await deciding).decision).toBe('allow')
  // Declined if its deadline came first, but never left to Stripe's fallback.
  expect((await swiping).request_history[0].reason).toMatch(/^webhook_(approved|declined)$/)
  expect((await ended).code).toBe(0)
})

test('cards and payments are answered while the worker hangs, and it is then started again', async () => {
  const real = await launchReplica({ BUDGETBRAKE_LOG_LEVEL: 'info' })
  const { agent, swipe } = await addCardholder({
    webhookOrigin: real.url,
    policy: { methods: ['stripe.card', 'x402.exact'] },
  })
  const api = agentClient(real.url, agent.key)
  const [first] = real.workerPids()
  process.kill(first, 'SIGSTOP')
  expect((await swipe(100)).approved).toBe(true)
  expect((await agent.authorize({}, api)).decision).toBe('allow')

  await expect.poll(() => real.output.stderr, { timeout: 60_000 }).toContain('The worker ended')
  expect((await api.whoami.query()).id).toBe(agent.id)
  // It shares this process's standard error, so the wait ends only once the new worker has gone too.
  await real.stop('SIGKILL')
})

test("the worker's port serves nobody but the front door", async () => {
  const worker = fork(join(packageRoot(), 'dist', 'cli.js'), ['worker', server.url], {
    env: server.environment,
    execArgv: [],
  })
  onTestFinished(async () => void (worker.kill('SIGKILL') && (await once(worker, 'exit'))))
  const [{ address }] = await once(worker, 'message')
  const statusWith = async (headers) =>
    (await fetch(`http://127.0.0.1:${address.port}/budgetbrake-mcp.mjs`, { method: 'HEAD', headers })).status
  const sent = [{}, { [TOKEN_HEADER]: 'wrong' }, { [TOKEN_HEADER]: address.token }]
  expect(await Promise.all(sent.map(statusWith))).toEqual([403, 403, 200])
})

test('a worker that is stuck does not outlive a server that gave up waiting for it', async () => {
  const real = await launchReplica({ BUDGETBRAKE_LOG_LEVEL: 'info' })
  const [pid] = real.workerPids()
  process.kill(pid, 'SIGSTOP')
  const waiting = get(`${real.url}/sign-in`, { headers: { expect: '100-continue' } }).on('error', () => undefined)
  await once(waiting, 'continue')
  // It shares the server's standard error, so this wait ends only once it has gone too.
  const ended = await Promise.race([real.stop(), sleep(60_000, undefined, { ref: false })])
  if (!ended) process.kill(pid, 'SIGKILL')
  expect(ended?.stderr).toContain('The server stopped before all its work had ended')
})

test('a card that came while the server was paused past its deadline is not approved', async () => {
  const real = await launchReplica()
  const { agent, swipe, webhooks } = await addCardholder({ webhookOrigin: real.url })
  webhooks.holding = true
  process.kill(real.pid, 'SIGSTOP')
  const swiped = await swipe(100).finally(() => process.kill(real.pid, 'SIGCONT'))
  expect(swiped.request_history[0].reason).toBe('webhook_timeout')
  const where = { agentId: agent.id, type: { startsWith: 'payment.' } }
  await expect
    .poll(() => server.services.db.auditEvent.findMany({ where }))
    .toMatchObject([{ type: 'payment.denied', data: { reasons: ['decision_timeout'] } }])
})

test("a key's rate limit and the metrics count the calls of both processes", async () => {
  const token = 'the-key-of-the-metrics'
  const real = await launchReplica({ BUDGETBRAKE_RATE_LIMIT_PER_MINUTE: '4', BUDGETBRAKE_METRICS_TOKEN: token })
  const agent = await addAgent(server)
  const api = agentClient(real.url, agent.key)
  const large = { paymentRequired: challenge(undefined, { description: 'Weather. '.repeat(5000) }) }
  for (const input of [{}, large]) expect((await agent.authorize(input, api)).decision).toBe('allow')
  const headers = { authorization: `Bearer ${agent.key}`, 'x-budgetbrake-allowed-calls': '100' }
  const batch = await (await fetch(`${real.url}/api/agent/whoami,whoami,whoami?batch=1`, { headers })).json()
  expect(batch.map(({ error }) => error?.data.error)).toEqual([undefined, undefined, 'rate_limited'])
  expect(await outcomeOf(agent.authorize({}, api))).toBe('rate_limited')

  const scrape = async () =>
    (await fetch(`${real.url}/metrics`, { headers: { authorization: `Bearer ${token}` } })).text()
  await expect.poll(scrape).toContain('budgetbrake_agent_errors_total{code="rate_limited"} 2')
  expect(await scrape()).toContain('budgetbrake_decisions_total{rail="x402",outcome="allow"} 2')

  const huge = Buffer.alloc(8 * 1024 * 1024, ' ')
  const json = { authorization: `Bearer ${(await addAgent(server)).key}`, 'content-type': 'application/json' }
  for (const path of ['api/agent/authorize', 'api/trpc/session.signUp', 'api/webhooks/stripe/org_1'])
    for (const body of [huge, new Blob([huge]).stream()]) {
      const answer = await fetch(`${real.url}/${path}`, { method: 'POST', headers: json, body, duplex: 'half' })
      expect([path, answer.status]).toEqual([path, 413])
      await answer.text()
    }
})

test('through bad requests and an outage, the log stays short, JSON and free of secrets', async () => {
  const database = await createTestDatabase()
  const secrets = [
    'a-secret-of-well-over-thirty-two-characters',
    'the-rpc-key',
    'the-cookie',
    'the-password',
    'the-key',
  ]
  const real = await launchServer(['start'], {
    DATABASE_URL: database.url,
    BUDGETBRAKE_SECRET: secrets[0],
    BUDGETBRAKE_RPC_BASE_SEPOLIA: 'http://127.0.0.1:1/v2/the-rpc-key',
    BUDGETBRAKE_METRICS_TOKEN: 'the-key-of-the-metrics',
  })
  const services = createServices(readSettings({ DATABASE_URL: database.url, BUDGETBRAKE_SECRET: secrets[0] }))
  const agent = await addAgent({ services, url: real.url }).finally(() => services.close())
  await expect.poll(() => real.output.stderr).toContain('The chain cannot be followed')
  const headers = {
    authorization: 'Bearer bb_agent_the-key',
    cookie: 'budgetbrake.session_token=the-cookie',
    'content-type': 'application/json',
    'next-action': 'none',
  }
  const body = JSON.stringify({ email: 'nobody@example.com', password: 'the-password' })
  const paths = ['api/auth/sign-in/email', 'api/agent/authorize', 'api/trpc/agents.freeze', 'sign-in', '%E0%A4%A']
  async function flood() {
    for (let count = 0; count < 12; count++) {
      const posts = paths.map((path) => fetch(`${real.url}/${path}`, { method: 'POST', headers, body }))
      await Promise.all([...posts.map(async (post) => (await post).text()), outcomeOf(agent.authorize())])
    }
  }
  await flood()
  await database.drop()
  await flood()
  expect((await fetch(`${real.url}/readyz`)).status).toBe(503)
  const metrics = await fetch(`${real.url}/metrics`, { headers: { authorization: 'Bearer the-key-of-the-metrics' } })
  expect(await metrics.text()).toContain('budgetbrake_database_up 0')

  const { code, stdout, stderr } = await real.stop()
  expect(code).toBe(0)
  const lines = stderr.trim().split('\n')
  const messages = lines.map((line) => JSON.parse(line).msg)
  expect(messages.filter((message) => message === 'A request could not be served')).toHaveLength(10)
  expect(messages.filter((message) => message === 'A library reported this')).toHaveLength(10)
  for (const secret of [...secrets, agent.key, database.url]) expect(stdout + stderr).not.toContain(secret)
})
