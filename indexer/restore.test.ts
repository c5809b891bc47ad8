import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { DAY_MS, HOUR_MS, startOf } from '@/core/time'
import { unfreezeAgent } from '@/features/agents/freeze-agent'
import { setEmailEnabled } from '@/features/notifications/change-channels'
import { setOrganizationFrozen } from '@/features/organization/organization'
import { finishRestores, readRestoreWaits } from '@/features/organization/restore'
import { verifyBooks } from '@/ledger/verify'
import { migrate } from '@/platform/migrate'
import { readCards } from '@/rails/card/read-cards'
import { pollRefunds } from '@/rails/refund/poll-refunds'
import { addRefunder } from '@/rails/testing/refunder'
import { startStripe } from '@/sandbox/stripe/stand-in'
import { loadBackup, writeBackup } from '@/server/backup/backup'
import { openServices } from '@/server/open-services'
import { challenge, offer } from '@/testing/challenges'
import { createEmptyDatabase } from '@/testing/database'
import { addAgent, agentClient, OPERATOR, startTestServer, type TestAgent, type TestServer } from '@/testing/factories'
import { temporaryFolder } from '@/testing/folder'
import { addGateway, gatewayClient } from '@/testing/gateways'
import { CENT, FUNDS, startWorld } from './testing/world'

/** So that no test sees a new day begin. */
const msToNoonTomorrow = () => startOf(new Date(), DAY_MS).getTime() + DAY_MS + 12 * HOUR_MS - Date.now()

/** Takes a backup now, and gives the function that restores it for another server. */
async function backUp(server: TestServer, agent: TestAgent) {
  await agent.change((tx) => setEmailEnabled(tx, OPERATOR, true))
  await (await openServices(server.services.settings)).close()
  const file = join(temporaryFolder(), 'books.sql.gz')
  await writeBackup(server.environment.DATABASE_URL, file)
  return async () => {
    const { url, drop } = await createEmptyDatabase()
    onTestFinished(drop)
    await loadBackup(url, file)
    await migrate(url)
    const restored = await startTestServer({ ...server.environment, DATABASE_URL: url })
    onTestFinished(restored.stop)
    restored.clock.aheadMs = server.clock.aheadMs
    const { services } = restored
    await finishRestores(services)
    const { db, ledger } = services
    return {
      ...restored,
      db,
      api: agentClient(restored.url, agent.key),
      waits: async () => readRestoreWaits(db, await db.organization.findFirstOrThrow()),
      unfreeze: () =>
        ledger.change(agent.organizationId, (tx) => setOrganizationFrozen(tx, OPERATOR, { frozen: false })),
      counted: async () => (await db.counter.findFirstOrThrow({ where: { name: `day/${agent.id}/test` } })).micros,
      problems: async () => (await verifyBooks(services)).flatMap(({ discrepancies }) => discrepancies),
    }
  }
}

test('what a wallet paid after the backup counts against the cap, and its key cannot pay again', async () => {
  const world = await startWorld()
  const { server, chain } = world
  server.clock.aheadMs = msToNoonTomorrow()
  await world.skipSeconds(Math.floor(server.clock.aheadMs / 1000))
  const agent = await world.addFundedAgent({ policy: { maxUsdPerTx: '0.01', dailyCapUsd: '0.05' } })
  const stopFirst = world.index()
  const kept = await world.allow(agent)
  await world.spend(kept)
  await world.becomes(kept, 'settled')
  const restore = await backUp(server, agent)
  const [lost, stillLive] = [await world.allow(agent), await world.allow(agent)]
  await world.spend(lost)
  await stopFirst()

  const restored = await restore()
  const { db, api } = restored
  const pass = (seconds: number) => ((restored.clock.aheadMs += seconds * 1000), world.skipSeconds(seconds))
  world.index(undefined, restored.services)
  expect(await agent.authorize({}, api)).toMatchObject({ decision: 'deny', reasons: ['frozen'] })
  await expect.poll(restored.counted).toBe(2n * CENT)
  await expect.poll(() => db.wallet.count({ where: { balanceAt: null } })).toBe(0)
  // The indexer is at the chain's head, and a seller still holds an authorization.
  await expect(restored.unfreeze()).rejects.toMatchObject({ code: 'not_caught_up' })
  await world.spend(stillLive)
  await pass(305)
  await expect.poll(async () => (await pass(5), restored.waits())).toEqual([])
  expect(await restored.counted()).toBe(3n * CENT)
  expect(await db.unsentNotice.count()).toBe(0)
  await restored.unfreeze()
  // The payments that the books lost look like a theft.
  expect(await agent.authorize({}, api)).toMatchObject({ decision: 'deny', reasons: ['frozen'] })
  await restored.services.ledger.change(agent.organizationId, (tx) => unfreezeAgent(tx, OPERATOR, agent))

  const { idempotencyKey } = await world.payment(lost)
  const paymentRequired = challenge([offer({ maxTimeoutSeconds: 30 })])
  const { intentId: id } = (await agent.authorize({ idempotencyKey, paymentRequired }, api)) as { intentId: string }
  const retried = await db.payment.findUniqueOrThrow({ where: { id } })
  expect(retried.reference).toBe(lost.terms.nonce)
  await expect(world.spend(lost, { validBefore: BigInt(retried.validBefore!.getTime() / 1000) })).rejects.toThrow()
  // The transfer turns out to be this payment's, and counts once.
  await pass(40)
  await expect.poll(async () => (await db.payment.findUniqueOrThrow({ where: { id } })).status).toBe('settled')
  expect(await restored.counted()).toBe(FUNDS - (await chain.balanceOf(agent.walletAddress)))

  const further = [await agent.authorize({}, api), await agent.authorize({}, api), await agent.authorize({}, api)]
  expect(further.map(({ decision }) => decision)).toEqual(['allow', 'allow', 'deny'])
  expect(await restored.problems()).toEqual([])
})

test('cards and refunds since the backup count against the cap, and no refund is made again', async () => {
  const standIn = await startStripe()
  const server = await startTestServer({ BUDGETBRAKE_STRIPE_URL: standIn.url })
  onTestFinished(async () => void (await Promise.all([server.stop(), standIn.stop()])))
  server.clock.aheadMs = msToNoonTomorrow()
  const made = await addRefunder(server, standIn, { policy: { dailyCapUsd: '100' } })
  const { agent, swipe, refund, stripe } = made
  const open = await swipe(1000, { is_amount_controllable: true })
  await refund({ amountUsd: '5' })
  server.clock.aheadMs += HOUR_MS
  standIn.clock.aheadMs += HOUR_MS
  await readCards(server.services)
  const restore = await backUp(server, agent)
  await stripe.testHelpers.issuing.authorizations.increment(open.id, { increment_amount: 500 })
  await swipe(3000)
  const lost = await refund({ amountUsd: '20', idempotencyKey: 'pedido nº 7' })
  made.account.refunds.create({ charge: made.charge.id, amount: 100, metadata: {} })

  const restored = await restore()
  const { db, api, services } = restored
  await db.wallet.deleteMany()
  expect(await restored.waits()).toEqual(['cards', 'refunds'])
  made.account.faults.push({ on: 'GET /v1/refunds', status: 403 })
  await pollRefunds(services)
  // The turns of open authorizations may take longer than the catching up.
  made.account.faults.push({ on: `GET /v1/issuing/authorizations/${open.id}`, status: 403 })
  await readCards(services)
  await expect(restored.unfreeze()).rejects.toThrow("wait for a server to read Stripe's refunds.")
  await pollRefunds(services)
  expect(await restored.counted()).toBe(70_000_000n)
  expect(await db.unsentNotice.count()).toBe(0)
  await restored.unfreeze()

  const again = await refund({ amountUsd: '20', idempotencyKey: 'pedido nº 7' }, api)
  expect(again).toEqual({ ...lost, replayed: true })
  expect(await refund({ amountUsd: '31' }, api)).toMatchObject({ decision: 'deny' })
  expect(made.refunded().sort()).toEqual([100, 2000, 500])
  expect(await restored.problems()).toEqual([])

  made.account.webhooks.url = `${restored.url}${new URL(made.account.webhooks.url!).pathname}`
  await stripe.testHelpers.issuing.transactions.createForceCapture({ card: made.cardId, amount: 100 })
  await expect.poll(() => db.unsentNotice.count()).toBe(1)
})

test("a restore revokes the backup's gateway keys, and a wallet made after the backup gets its address again", async () => {
  const server = await startTestServer()
  onTestFinished(server.stop)
  const [agent, gateway] = [await addAgent(server), await addGateway(server)]
  await gateway.hello()
  const restore = await backUp(server, agent)
  const { walletAddress } = await gateway.adopt(agent)

  const restored = await restore()
  const withOldKey = gatewayClient(restored.url, gateway.key).gateway.wallets.query()
  await expect(withOldKey).rejects.toMatchObject({ data: { error: 'unknown_gateway' } })
  const renewed = await addGateway(restored)
  await finishRestores(restored.services)
  expect(await renewed.hello()).toEqual({ phraseMatches: true })
  const change = (work) => restored.services.ledger.change(agent.organizationId, work)
  expect((await renewed.adopt({ ...agent, change })).walletAddress).toBe(walletAddress)
})
