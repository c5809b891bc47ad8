import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { BASE, TEMPO } from '@/chains/networks'
import { formatUsd } from '@/core/money'
import { monthOf, spanOf } from '@/core/month'
import { setOrganizationFrozen } from '@/features/organization/organization'
import { finishRestores, readRestoreWaits } from '@/features/organization/restore'
import { closeMonth } from '@/features/statements/close-month'
import { exportCsv } from '@/features/statements/export-csv'
import { readStatement } from '@/features/statements/read-statement'
import { readCsv } from '@/features/statements/testing/books'
import { migrate } from '@/platform/migrate'
import { OUSD, PATH_USD, TEMPO_NETWORK } from '@/sandbox/tempo/chain-client'
import { loadBackup, writeBackup } from '@/server/backup/backup'
import { openServices } from '@/server/open-services'
import { PAY_TO, SELLER_HOST } from '@/testing/challenges'
import { createEmptyDatabase } from '@/testing/database'
import { addAgent, agentClient, OPERATOR, startTestServer } from '@/testing/factories'
import { temporaryFolder } from '@/testing/folder'
import { mppChallenge } from '@/testing/mpp'
import { PRICE, RICH, TOO_DEAR, useTempo } from './testing/tempo-world'

const open = useTempo()

test("a closed month's CSV and reconciliation add up with fees, splits and two tokens", async () => {
  const { agent, chain, services, server, ...world } = await open(RICH)
  const { organizationId, walletAddress } = agent
  const split = await world.allow({ currency: OUSD, splits: [{ recipient: walletAddress, amount: '100000' }] })
  const reverted = await world.allow({ amount: `${TOO_DEAR}` })
  const sent = [await world.send(split), await world.send(reverted)]
  await world.skip(1)
  sent.push(await chain.transfer(agent.walletKey, PAY_TO, 9n))
  await world.catchUp()
  expect(await world.reconcile()).toMatchObject([
    { differenceUsd: '0.10', mismatches: [{ cause: 'paid_to_self', usd: '0.10' }] },
  ])

  const month = monthOf(server.clock.at!)
  await world.skip((spanOf(month).until.getTime() - server.clock.at!.getTime()) / 1000)
  const ledger = { record: agent.change }
  const close = () => closeMonth({ services, organizationId, actor: OPERATOR, ledger }, month)
  await expect(close()).rejects.toMatchObject({ code: 'chain_behind' })
  await world.catchUp()
  await close()
  const wanted = { month, money: 'test', separator: 'comma' } as const
  const { body } = await exportCsv(services, organizationId, wanted, new AbortController().signal)
  const [fee, revertFee, foreignFee] = sent.map(({ feeMicros }) => formatUsd(feeMicros))
  const lines = [
    {
      id: split.id,
      amount_usd: formatUsd(PRICE + sent[0]!.feeMicros),
      fee_usd: fee,
      splits: `${walletAddress}:0.10`,
      asset: OUSD,
    },
    { kind: 'payment', seller: SELLER_HOST, amount_usd: revertFee, fee_usd: revertFee, out_of_policy_usd: '0.00' },
    { kind: 'transfer', amount_usd: '0.000009', fee_usd: '0.00', asset: PATH_USD },
    { kind: 'transfer', amount_usd: foreignFee, fee_usd: foreignFee, out_of_policy_usd: foreignFee },
  ]
  const csv = readCsv(await new Response(body).text())
  expect(csv).toHaveLength(lines.length)
  const { totals } = await readStatement(services, organizationId, wanted)
  expect(totals.feesUsd).toBe(formatUsd(sent.reduce((sum, { feeMicros }) => sum + feeMicros, 0n)))
  expect(csv).toEqual(expect.arrayContaining(lines.map((line) => expect.objectContaining(line))))
})

test('after a restore, what was paid since the backup counts, and its key cannot pay again', async () => {
  const { agent, server, ...world } = await open()
  await world.catchUp()
  await (await openServices(server.services.settings)).close()
  const file = join(temporaryFolder(), 'books.sql.gz')
  await writeBackup(server.environment.DATABASE_URL, file)
  const lost = await world.allow()
  const { feeMicros } = await world.send(lost)

  const { url, drop } = await createEmptyDatabase()
  onTestFinished(drop)
  await loadBackup(url, file)
  await migrate(url)
  const restored = await startTestServer({ ...server.environment, DATABASE_URL: url })
  onTestFinished(restored.stop)
  const { db, ledger } = restored.services
  restored.clock.at = server.clock.at
  await finishRestores(restored.services)
  const waits = async () =>
    readRestoreWaits(db, await db.organization.findUniqueOrThrow({ where: { id: agent.organizationId } }))
  expect(await waits()).toEqual(['chain'])
  await world.skip(305)
  restored.clock.at = server.clock.at
  await world.catchUp(undefined, restored.services)
  expect(await waits()).toEqual([])
  expect(await world.counted(db)).toBe(PRICE + feeMicros)

  await ledger.change(agent.organizationId, (tx) => setOrganizationFrozen(tx, OPERATOR, { frozen: false }))
  const retry = { idempotencyKey: lost.idempotencyKey, paymentRequired: undefined, wwwAuthenticate: mppChallenge() }
  const answer = await agent.authorize(retry, agentClient(restored.url, agent.key)).catch((error: unknown) => error)
  expect(JSON.stringify(answer)).toContain('already_paid')
})

test('an agent that had the method before this version is watched on Tempo', async () => {
  const { agent, server, db } = await open()
  const { organizationId } = agent
  const real = await addAgent(server, { organizationId, policy: { methods: ['mpp.tempo'], allowNetworks: [BASE] } })
  await addAgent(server, { organizationId })
  const watched = () => db.wallet.findMany({ where: { organizationId }, orderBy: { network: 'asc' } })
  const expected = [
    { address: real.walletAddress, network: TEMPO },
    { address: agent.walletAddress, network: TEMPO_NETWORK.id },
  ]
  expect((await watched()).slice(0, 2)).toMatchObject(expected)
  await db.wallet.deleteMany({ where: { organizationId } })
  const [backfill] = readFileSync('prisma/migrations/008.do.tempo-books.sql', 'utf8').split(';')
  await server.services.pool.query(backfill!)
  expect(await watched()).toMatchObject(expected)
})
