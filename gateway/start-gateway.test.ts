import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseEther } from 'viem'
import { english, generateMnemonic, generatePrivateKey, privateKeyToAddress } from 'viem/accounts'
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { NETWORK } from '@/sandbox/chain-client'
import { createGatewayKey, revokeGatewayKey } from '@/features/gateways/keys'
import { createKey, revokeKey } from '@/features/keys/keys'
import { addBuyer } from '@/client/testing/world'
import { startCdp } from '@/sandbox/cdp/stand-in'
import { addCdpAgent } from '@/testing/cdp'
import { OPERATOR } from '@/testing/factories'
import { Agents } from './agents'
import { addGatewayAgent, useGatewayWorld } from './testing/world'
import { Wallets } from './wallets'
import { planWithdrawal } from './withdrawal'

const NO_PHRASE = { BUDGETBRAKE_GATEWAY_PHRASE: '' }
const world = useGatewayWorld({ environment: NO_PHRASE })
const phraseFileOf = ({ folder }) => join(folder, 'phrase')
const weather = () => `${world.seller.url}/weather`
const errorOf = async (response: Response) => ({
  code: response.headers.get('budgetbrake-error'),
  text: await response.text(),
})
const readiness = async ({ url }) => {
  const response = await fetch(`${url}/readyz`)
  return `${response.status} ${await response.text()}`
}

beforeAll(() => void (world.phrase = readFileSync(phraseFileOf(world.gateway), 'utf8').trim()))

describe('the phrase', () => {
  test('is made on the first start, in a private file, and pays', async () => {
    const agent = await addGatewayAgent(world)

    expect((await agent.pay(weather())).status).toBe(200)

    expect(await agent.spent()).toBe(10_000n)
    expect(statSync(phraseFileOf(world.gateway)).mode & 0o777).toBe(0o600)
    expect(world.gateway.log()).toContain('Made the recovery phrase')
    expect(world.gateway.log()).not.toContain(world.phrase)
  })

  test('is not replaced when it is lost, and works again once it is put back', async () => {
    const agent = await addGatewayAgent(world)
    const gateway = await world.addGateway({ environment: NO_PHRASE })

    expect(await errorOf(await agent.pay(weather(), {}, gateway))).toMatchObject({ code: 'wallet_unavailable' })
    expect(await readiness(gateway)).toMatch(/^503 .*phrase is missing/)
    expect(existsSync(phraseFileOf(gateway))).toBe(false)
    expect(gateway.log()).toContain(`Put it back in ${phraseFileOf(gateway)}`)

    writeFileSync(phraseFileOf(gateway), world.phrase)
    await expect.poll(() => readiness(gateway)).toMatch(/^200/)
    expect((await agent.pay(weather(), {}, gateway)).status).toBe(200)
    expect(await agent.spent()).toBe(10_000n)
  })

  test('signs nothing if it is another one, even from a funded wallet of its own', async () => {
    const agent = await addGatewayAgent(world)
    const wrong = generateMnemonic(english)
    const { address } = new Wallets(wrong).of(agent.organizationId)
    await world.chain.mint(address, 1_000_000n)
    const gateway = await world.addGateway({ environment: { BUDGETBRAKE_GATEWAY_PHRASE: wrong } })

    expect(await errorOf(await agent.pay(weather(), {}, gateway))).toEqual({
      code: 'wallet_mismatch',
      text: expect.stringContaining("recovery phrase does not give the organization's wallet"),
    })

    expect([await agent.spent(), await world.chain.balanceOf(address)]).toEqual([0n, 1_000_000n])
    expect(await agent.payments()).toEqual([])
    expect(await readiness(gateway)).toMatch(/^503 .*is not the installation's/)
    expect(gateway.log()).toContain('signs nothing')
    expect(gateway.log()).not.toContain(wrong)
  })
})

describe('other wallet modes', () => {
  const pay = ({ key }) => fetch(`${world.gateway.url}/pay/${weather()}`, { headers: { 'budgetbrake-key': key } })

  test('an agent whose key is at Coinbase pays through the gateway', async () => {
    const cdp = await startCdp()
    onTestFinished(cdp.stop)
    world.server.services.settings.cdpOrigin = cdp.url
    const { host, payTo: address } = world.seller
    const options = { payees: [{ host, address }], policy: { allowHosts: [host], gatewayOnly: true } }
    const { agent } = await addCdpAgent(world.server, cdp, options)
    await world.chain.mint(agent.walletAddress, 50_000n)

    expect((await pay(agent)).status).toBe(200)
    expect(await world.chain.balanceOf(agent.walletAddress)).toBe(40_000n)
  })

  test('an agent with a key of its own is told why it cannot', async () => {
    const buyer = await addBuyer(world, [world.seller])

    expect(await errorOf(await pay(buyer))).toEqual({
      code: 'wallet_unavailable',
      text: expect.stringContaining('on its own machine'),
    })
    expect(await buyer.payments()).toEqual([])
  })
})

describe('the process', () => {
  test('refuses to start with a revoked key, and names it', async () => {
    const { id, key } = await createGatewayKey(world.server.services, { name: 'Old' })
    await revokeGatewayKey(world.server.services, { id })

    const starting = world.addGateway({ environment: { BUDGETBRAKE_GATEWAY_KEY: key } })
    await expect(starting).rejects.toThrow('does not know BUDGETBRAKE_GATEWAY_KEY')
  })

  test('is alive and not ready while the server is away, and makes no phrase then', async () => {
    const gateway = await world.addGateway({ environment: { BUDGETBRAKE_URL: 'http://127.0.0.1:9', ...NO_PHRASE } })

    expect((await fetch(`${gateway.url}/healthz`)).status).toBe(200)
    expect(await readiness(gateway)).toMatch(/^503 The server cannot be reached/)
    expect(existsSync(phraseFileOf(gateway))).toBe(false)
  })

  test('gives its metrics for the token alone, and still pays while it drains', async () => {
    const token = 'a-token-of-sixteen-characters'
    const environment = { BUDGETBRAKE_METRICS_TOKEN: token, BUDGETBRAKE_DRAIN_SECONDS: '0.5' }
    const [agent, gateway] = await Promise.all([addGatewayAgent(world), world.addGateway({ environment })])
    await (await agent.pay(weather(), {}, gateway)).text()
    const scrape = (given: string) => fetch(`${gateway.url}/metrics`, { headers: { authorization: `Bearer ${given}` } })

    expect((await scrape(agent.key)).status).toBe(401)
    expect(await (await scrape(token)).text()).toContain('gateway_requests_total{route="pay",status="2xx"} 1')

    const stopped = gateway.stop()
    const [ready, paid] = await Promise.all([readiness(gateway), agent.pay(weather(), {}, gateway)])
    expect([ready, paid.status]).toEqual(['503 The gateway is stopping.\n', 200])
    await Promise.all([paid.text(), stopped])
    expect(await agent.spent()).toBe(20_000n)
  })
})

describe('the pool of agents', () => {
  function openPool(maxAgents: number) {
    const agents = new Agents(world.gateway.gateway.shared, () => undefined, maxAgents)
    onTestFinished(() => agents.close())
    return agents
  }

  test('evicts an idle agent, and never one in use', async () => {
    const [one, other] = await Promise.all([addGatewayAgent(world), addGatewayAgent(world)])
    const agents = openPool(1)
    const first = await agents.open(one.key)

    await expect(agents.open(other.key)).rejects.toMatchObject({ code: 'agent_busy' })
    first.release()
    expect((await agents.open(other.key)).agent.id).toBe(other.id)
    expect(agents.size).toBe(1)
  })

  test("shares an agent's client among its keys, and opens none for a revoked one", async () => {
    const agent = await addGatewayAgent(world)
    const { key } = await agent.change((tx) => createKey(tx, OPERATOR, { agentId: agent.id, name: 'second' }))
    const agents = openPool(5)
    const { client } = await agents.open(agent.key)

    await agent.change((tx) => revokeKey(tx, OPERATOR, { id: agent.keyId }))

    await expect(agents.open(agent.key)).rejects.toMatchObject({ code: 'unauthorized' })
    expect((await agents.open(key)).client.deliveries).toBe(client.deliveries)
  })
})

test('a withdrawal says what gas it needs, and is not broadcast unless the server has been told', async () => {
  const agent = await addGatewayAgent(world)
  const to = privateKeyToAddress(generatePrivateKey())
  const account = new Wallets(world.phrase).of(agent.organizationId)
  const plan = (amount) => planWithdrawal({ network: NETWORK, rpcUrls: [world.chain.rpcUrl], account, to, amount })

  await expect(plan(10_000_001n)).rejects.toThrow('holds only 10.00 USDC')
  const { message } = await plan('all').catch((error) => error)
  const [, ether] = /Send ([\d.]+) ETH to/.exec(message)
  await world.chain.client.setBalance({ address: account.address, value: parseEther(ether) })
  const { send } = await plan('all')

  await expect(send(() => Promise.reject(new Error('No server')))).rejects.toThrow('No server')
  expect(await world.chain.client.getTransactionCount({ address: account.address, blockTag: 'pending' })).toBe(0)

  const announce = vi.fn(async () => undefined)
  const transaction = await send(announce)
  expect(announce.mock.calls).toEqual([[transaction]])
  expect(await world.chain.balanceOf(to)).toBe(10_000_000n)
})
