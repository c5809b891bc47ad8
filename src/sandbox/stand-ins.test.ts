import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { ExactEvmScheme } from '@x402/evm/exact/client'
import { wrapFetchWithPayment, x402Client } from '@x402/fetch'
import { parseEventLogs } from 'viem'
import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { readEntry } from '@/features/catalog/import/read-directory'
import { allowedHostsSchema } from '@/platform/outbound/guard'
import { readListings } from './bazaar'
import { startChain } from './chain'
import { NETWORK, USDC } from './chain-client'
import { startFacilitator } from './facilitator'
import { startSeller } from './seller'

let chain, facilitator, seller

beforeAll(async () => {
  chain = await startChain()
  facilitator = await startFacilitator(chain)
  seller = await startSeller({ facilitatorUrl: facilitator.url })
})

afterAll(() => Promise.all([seller, facilitator, chain].map((part) => part?.stop())))

async function newBuyer(micros) {
  const account = privateKeyToAccount(generatePrivateKey())
  await chain.mint(account.address, micros)
  const sent = []
  const recordingFetch = (request) => {
    sent.push(request.headers.get('payment-signature'))
    return fetch(request)
  }
  const client = new x402Client().register(NETWORK.id, new ExactEvmScheme(account))
  return { address: account.address, sent, fetch: wrapFetchWithPayment(recordingFetch, client) }
}

const decode = (header) => JSON.parse(atob(header))
const nowSeconds = () => Math.floor(Date.now() / 1000)

test('the official client pays the seller, several times at once', async () => {
  const buyer = await newBuyer(1_000_000n)
  const before = await chain.balanceOf(seller.payTo)

  const paths = ['/report', '/weather', '/weather', '/weather']
  const responses = await Promise.all(paths.map((path) => buyer.fetch(seller.url + path)))

  expect(responses.map((response) => response.status)).toEqual([200, 200, 200, 200])
  expect(await chain.balanceOf(buyer.address)).toBe(470_000n)
  expect(await chain.balanceOf(seller.payTo)).toBe(before + 530_000n)
  const { transaction } = decode(responses[0].headers.get('payment-response'))
  const { logs } = await chain.client.getTransactionReceipt({ hash: transaction })
  expect(parseEventLogs({ ...USDC, logs }).map((log) => log.eventName)).toEqual(['AuthorizationUsed', 'Transfer'])
})

test('the seller says why it refuses an empty wallet and a used authorization', async () => {
  const buyer = await newBuyer(10_000n)
  await buyer.fetch(`${seller.url}/weather`)
  const again = await fetch(`${seller.url}/weather`, { headers: { 'payment-signature': buyer.sent.at(-1) } })
  const broke = await buyer.fetch(`${seller.url}/weather`)

  expect(decode(again.headers.get('payment-required')).error).toBe('invalid_exact_evm_nonce_already_used')
  expect(decode(broke.headers.get('payment-required')).error).toBe('invalid_exact_evm_insufficient_balance')
})

test("the token refuses with USDC's own words", async () => {
  const buyer = await newBuyer(10_000n)
  await buyer.fetch(`${seller.url}/weather`)
  const { authorization, signature } = decode(buyer.sent.at(-1)).payload
  const submit = (changes) => {
    const { from, to, value, validAfter, validBefore, nonce } = { ...authorization, ...changes }
    const args = [from, to, value, validAfter, validBefore, nonce, signature]
    return chain.client.simulateContract({ ...USDC, functionName: 'transferWithAuthorization', args })
  }

  await expect(submit({ validAfter: nowSeconds() + 600 })).rejects.toThrow('authorization is not yet valid')
  await expect(submit({ validBefore: 1 })).rejects.toThrow('FiatTokenV2: authorization is expired')
  await expect(submit({})).rejects.toThrow('FiatTokenV2: authorization is used or canceled')
  await expect(submit({ nonce: generatePrivateKey() })).rejects.toThrow('FiatTokenV2: invalid signature')
  await expect(chain.transfer(generatePrivateKey(), seller.payTo, 1n)).rejects.toThrow('amount exceeds balance')
})

test('blocks come unasked, and keep to the wall clock after a burst', async () => {
  for (let sent = 0; sent < 30; sent++) await chain.mint(seller.payTo, 1n)
  const burstEnd = nowSeconds()
  expect(Number((await chain.client.getBlock()).timestamp)).toBeLessThanOrEqual(nowSeconds())

  const timestamp = async () => Number((await chain.client.getBlock()).timestamp)
  await expect.poll(timestamp, { timeout: 20_000 }).toBeGreaterThan(burstEnd)
})

test('a chain goes on from its state file, at the present time', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'budgetbrake-chain-'))
  onTestFinished(() => rm(folder, { recursive: true }))
  const stateFile = join(folder, 'chain.json')
  const first = await startChain({ stateFile })
  const { blockNumber, blockHash } = await first.client.getTransactionReceipt({
    hash: await first.mint(seller.payTo, 7n),
  })
  await first.stop()
  await new Promise((resolve) => setTimeout(resolve, 3000))

  const restartedAt = nowSeconds()
  const second = await startChain({ stateFile })
  try {
    expect(await second.balanceOf(seller.payTo)).toBe(7n)
    expect((await second.client.getBlock({ blockNumber })).hash).toBe(blockHash)
    expect(await second.client.getLogs({ fromBlock: 0n })).toMatchObject([{ blockNumber, blockHash }])
    expect(Number((await second.client.getBlock()).timestamp)).toBeGreaterThanOrEqual(restartedAt - 1)
  } finally {
    await second.stop()
  }
})

test('the chain ends when the process that started it is killed', async () => {
  const script = `import('./src/sandbox/chain.ts').then((m) => m.startChain()).then((c) => console.log(c.rpcUrl))`
  const parent = spawn(process.execPath, ['--import', 'tsx', '-e', script], { stdio: ['ignore', 'pipe', 'inherit'] })
  const rpcUrl = String(await once(parent.stdout, 'data')).trim()
  const isUp = () => fetch(rpcUrl).then(Boolean, () => false)
  expect(await isUp()).toBe(true)

  parent.kill('SIGKILL')

  await expect.poll(isUp, { timeout: 20_000 }).toBe(false)
})

test("the directory's entries for the seller can be imported", async () => {
  const settings = { allowedHosts: allowedHostsSchema.parse(seller.host), allowPublicHosts: false }
  expect((await readListings(seller.url)).map((item) => readEntry(settings, item))).toMatchObject([
    { url: `${seller.url}/weather`, description: 'The weather now', cheapestMicros: 10_000n },
    { url: `${seller.url}/report`, cheapestMicros: 500_000n },
  ])
})
