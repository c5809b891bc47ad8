import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { gunzipSync } from 'node:zlib'
import { toHex } from 'viem'
import { mnemonicToAccount } from 'viem/accounts'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { NETWORK, USDC } from '@/sandbox/chain-client'
import { OUSD } from '@/sandbox/tempo/chain-client'
import { agentClient } from '@/testing/factories'
import { temporaryFolder } from '@/testing/folder'
import { runSql } from '@/testing/sql'
import { runMcp } from '../mcp-server/testing/launch'
import { avoidMidnight } from './support/market'
import { CLI, type Sandbox, startSandbox } from './support/sandbox'
import { newAddress, sellHonestly, startScriptedSeller } from './support/scripted-seller'

const run = promisify(execFile)

let sandbox: Sandbox
let seller: Awaited<ReturnType<typeof startScriptedSeller>>

beforeAll(async () => {
  seller = await startScriptedSeller()
  const payees = [
    { host: '$seller', network: NETWORK.id, address: '$sellerPayTo' },
    { host: seller.host, network: NETWORK.id, address: seller.payTo },
  ]
  const policy = { allowHosts: ['$seller', seller.host], allowNetworks: [NETWORK.id], maxUsdPerTx: '0.05' }
  const agents = [
    { name: 'courier', policy: { ...policy, dailyCapUsd: '1', methods: ['x402.exact', 'mpp.tempo'] } },
    { name: 'capped', policy: { ...policy, dailyCapUsd: '0.05' } },
  ].map((agent) => ({ ...agent, walletMode: 'gateway' }))
  await avoidMidnight()
  sandbox = await startSandbox({ config: { payees, agents }, env: { BUDGETBRAKE_LOG_LEVEL: 'debug' } })
  seller.facilitatorUrl = sandbox.facilitatorUrl
}, 360_000)

afterAll(() => Promise.all([sandbox?.stop(), seller.stop()]))

const budgetbrake = (...args: string[]) => run(process.execPath, [CLI, ...args], { env: sandbox.env })
const gatewayPids = () => [...sandbox.log().matchAll(/"gatewayPid":(\d+)/g)].map(([, pid]) => Number(pid))
const balance = () => sandbox.chain.balanceOf(sandbox.gatewayWallet)
const pay = (name: string, url: string, headers = {}, through = sandbox.gatewayUrl) =>
  fetch(`${through}/pay/${url}`, { headers: { 'budgetbrake-key': sandbox.agents[name].key, ...headers } })

test('curl pays with a key alone, from the funded wallet', async () => {
  const { agents, gatewayUrl, gatewayWallet, sellerUrl } = sandbox
  expect(agents.courier).toEqual({ id: expect.any(String), key: expect.any(String), walletAddress: gatewayWallet })
  const header = `Budgetbrake-Key: ${agents.courier.key}`

  const { stdout } = await run('curl', ['-isS', '-H', header, `${gatewayUrl}/pay/${sellerUrl}/weather`], {
    env: { PATH: process.env.PATH },
  })

  expect(stdout).toMatch(/^HTTP\/1.1 200.*budgetbrake-amount-usd: 0.01/is)
  expect(await balance()).toBe(1_000_000_000n - 10_000n)
  expect(await sandbox.chain.balanceOf(sandbox.sellerPayTo)).toBe(10_000n)
})

test.runIf(process.platform === 'linux')("the gateway is given neither the database nor the server's secret", () => {
  const environment = readFileSync(`/proc/${gatewayPids()[0]}/environ`, 'utf8')

  expect(environment).toContain('BUDGETBRAKE_GATEWAY_KEY=')
  for (const name of ['DATABASE_URL', 'BUDGETBRAKE_SECRET']) expect(environment).not.toContain(sandbox.env[name])
})

test('30 parallel calls through two gateways under a $0.05 cap move exactly $0.05', async () => {
  const { stdout: key } = await budgetbrake('gateway-keys', 'create', 'Second')
  const phrase = readFileSync(join(sandbox.env.BUDGETBRAKE_DATA, 'gateway', 'phrase'), 'utf8')
  const env = {
    BUDGETBRAKE_URL: sandbox.url,
    BUDGETBRAKE_GATEWAY_KEY: key,
    BUDGETBRAKE_GATEWAY_PHRASE: phrase,
    BUDGETBRAKE_ALLOWED_HOSTS: seller.host,
    // Lists each module that it loads.
    NODE_V8_COVERAGE: temporaryFolder(),
  }
  const second = spawn(process.execPath, [CLI, 'gateway', '--data', temporaryFolder()], { env })
  const ended = once(second, 'exit')
  onTestFinished(async () => void (second.kill() && (await ended)))
  const [printed] = await Promise.race([once(second.stdout, 'data'), ended])
  const urls = [sandbox.gatewayUrl, /http:\S+/.exec(String(printed))[0]]
  const before = await balance()

  const answers = await Promise.all(
    Array.from({ length: 30 }, (_, index) => pay('capped', `${seller.url}/item/${index}`, {}, urls[index % 2])),
  )

  await Promise.all(answers.map((answer) => answer.text()))
  const outcomes = answers.map(({ status, headers }) => headers.get('budgetbrake-error') ?? status)
  expect(outcomes.sort()).toEqual([...Array(5).fill(200), ...Array(25).fill('policy_denied')])
  for (const sale of seller.sales) await sale.settle()
  expect([before - (await balance()), await sandbox.chain.balanceOf(seller.payTo)]).toEqual([50_000n, 50_000n])

  second.kill()
  expect(await ended).toEqual([0, null])
  const [loaded] = readdirSync(env.NODE_V8_COVERAGE).map((name) =>
    readFileSync(join(env.NODE_V8_COVERAGE, name), 'utf8'),
  )
  expect(['undici/', '@prisma/', 'pg/'].filter((name) => loaded.includes(`node_modules/${name}`))).toEqual(['undici/'])
  // So that the server does not go on giving this one's address to agents.
  const keys = JSON.parse((await budgetbrake('gateway-keys', 'list', '--json')).stdout)
  expect(keys).toMatchObject([{ name: 'start' }, { name: 'Second', url: urls[1], phraseMatches: true }])
  expect((await budgetbrake('gateway-keys', 'revoke', keys[1].id)).stdout).toContain('Revoked')
})

test('a gateway that is killed in mid-request pays once, and is restarted on its port', async () => {
  const before = await balance()
  seller.sales.length = 0
  seller.sell = async (sale) => {
    await sale.settle()
    seller.sell = sellHonestly
    process.kill(gatewayPids()[0], 'SIGKILL')
  }
  const buy = () => pay('courier', `${seller.url}/killed`)
  await expect(buy()).rejects.toThrow()

  await expect.poll(() => fetch(`${sandbox.gatewayUrl}/readyz`).then(({ status }) => status, String)).toBe(200)
  const api = agentClient(sandbox.url, sandbox.agents.courier.key)
  await expect.poll(async () => (await api.listPayments.query({})).payments[0].status).toBe('settled')
  // In place of waiting until the dead gateway's lease has run out.
  await runSql(sandbox.env.DATABASE_URL, `UPDATE payments SET lease_at = lease_at - interval '1 minute'`)
  expect((await buy()).headers.get('budgetbrake-error')).toBe('already_paid')

  expect(gatewayPids()).toHaveLength(2)
  for (const sale of seller.sales) await sale.settle()
  expect(new Set(seller.sales.map(({ authorization }) => authorization.nonce)).size).toBe(1)
  expect(before - (await balance())).toBe(10_000n)
})

test("doctor needs no wallet for a gateway agent, and fails it for sharing the gateway's account", async () => {
  const { BUDGETBRAKE_RPC_BASE_SEPOLIA, BUDGETBRAKE_DATA } = sandbox.env
  const settings = { BUDGETBRAKE_URL: sandbox.url, BUDGETBRAKE_AGENT_KEY: sandbox.agents.capped.key }

  const { code, stdout } = await runMcp(['doctor'], {
    HOME: temporaryFolder(),
    BUDGETBRAKE_RPC_BASE_SEPOLIA,
    ...settings,
  })

  expect(code).toBe(1)
  expect(stdout).toMatch(/^ok +wallet +The gateway at .* needs no key/m)
  expect(stdout.match(/^FAIL.*/gm)).toEqual([expect.stringContaining(join(BUDGETBRAKE_DATA, 'gateway', 'phrase'))])
})

test('withdrawals are expected, while the phrase alone moves the funds, out of policy, and is in no log or backup', async () => {
  const { chain, tempo } = sandbox
  const to = newAddress()
  const withdraw = (...args: string[]) => budgetbrake('gateway', 'withdraw', '--to', to, ...args)
  const backup = join(temporaryFolder(), 'books.sql.gz')
  const [onBase, , printed, unclear] = await Promise.all([
    withdraw('--network', 'Base Sepolia', '--amount', '$12,50'),
    withdraw('--network', 'tempo-moderato', '--amount', '3', '--token', 'ousd'),
    budgetbrake('gateway', 'phrase'),
    withdraw('--network', 'tempo-moderato', '--amount', '3').catch((error) => error),
  ])
  expect(onBase.stdout).toMatch(/Gas takes up to [\d.]+ ETH/)
  expect(unclear.stderr).toContain('Choose one with --token')
  expect([await chain.balanceOf(to), await tempo.balanceOf(to, OUSD)]).toEqual([12_500_000n, 3_000_000n])

  const [phrase, path] = [/^[a-z ]+$/m.exec(printed.stdout)[0], /m\/44'\/60'\/0'\/0\/\d+/.exec(printed.stdout)[0]]
  const account = mnemonicToAccount(phrase, { path })
  await chain.mined(await chain.client.writeContract({ ...USDC, account, functionName: 'transfer', args: [to, 7n] }))
  expect(await chain.balanceOf(to)).toBe(12_500_007n)

  const transfers = `SELECT amount_micros::int AS micros, expected_at IS NOT NULL AS "isExpected" FROM transfers ORDER BY 1`
  await expect
    .poll(async () => (await runSql(sandbox.env.DATABASE_URL, transfers)).filter(({ isExpected }) => !isExpected))
    .toEqual([{ micros: 7, isExpected: false }])
  await expect
    .poll(() => runSql(sandbox.env.DATABASE_URL, transfers))
    .toEqual(expect.arrayContaining([3_000_000, 12_500_000].map((micros) => ({ micros, isExpected: true }))))

  await Promise.all([budgetbrake('backup', backup), sandbox.verify()])
  const kept = gunzipSync(readFileSync(backup)).toString() + sandbox.log()
  expect(kept).toContain(sandbox.gatewayWallet)
  const gatewayKey = readFileSync(join(sandbox.env.BUDGETBRAKE_DATA, 'gateway', 'key'), 'utf8').trim()
  const privateKey = toHex(account.getHdKey().privateKey).slice(2)
  const someWords = phrase.split(' ').slice(0, 3).join(' ')
  const secrets = [someWords, privateKey, 'xprv', gatewayKey, sandbox.agents.courier.key]
  expect(secrets.filter((secret) => kept.includes(secret))).toEqual([])
})
