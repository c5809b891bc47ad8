import { expect, it } from 'vitest'
import { BASE, BASE_SEPOLIA, NETWORKS, usdcOf } from '@/chains/networks'
import { challenge, offer, SELLER_HOST } from '@/testing/challenges'
import { addAgent } from '@/testing/factories'
import { parseConfig } from '../config/parse-config'
import { askMandate, useDashboard } from '../testing/dashboard'

const dashboard = useDashboard()

const MISTYPED = '0x208693Bc6afc0C5328bA36FaF03C514EF312287C'
const USDC = usdcOf(NETWORKS[BASE_SEPOLIA])
const policy = { maxUsdPerTx: '1', dailyCapUsd: '1' }

async function setUp() {
  const { api, organizationId } = await dashboard.addOwner()
  const agent = await addAgent(dashboard.server, { organizationId })
  const config = async (file: object) => parseConfig(JSON.stringify(file), 'config')
  const rule = (when: object) =>
    api.rules.create.mutate({ scope: 'org', rule: { name: 'rule', when, then: { action: 'deny' } } })
  const payable = (address: string) => [
    () => api.agents.create.mutate({ name: 'new', policy, walletAddress: address }),
    () => api.agents.setWallet.mutate({ id: agent.id, address }),
    () => api.payees.known.add.mutate({ host: SELLER_HOST, network: BASE, address }),
    () => api.catalog.pin.mutate({ id: 'any', payTo: { [BASE]: [address] } }),
    () => config({ agents: [{ name: 'new', policy, walletAddress: address }] }),
    () => config({ payees: [{ host: SELLER_HOST, network: BASE, address }] }),
    () => config({ catalog: [{ host: SELLER_HOST, status: 'listed', payTo: { [BASE]: [address] } }] }),
  ]
  const restricting = (address: string) => [
    () => api.payees.blocked.add.mutate({ address }),
    () => config({ blockedPayees: [address] }),
    () => rule({ payTo: [address], assets: [address] }),
    () => askMandate(agent, { recipients: [address] }),
  ]
  return { agent, rule, payable, restricting }
}

it('refuses a wrong checksum wherever an address is given, and says so', async () => {
  const { rule, payable, restricting } = await setUp()
  for (const give of [...payable(MISTYPED), ...restricting(MISTYPED), () => rule({ assets: [MISTYPED] })])
    await expect(give(), String(give)).rejects.toThrow('wrong checksum')
})

it("refuses a token's contract as a wallet or a payee, and takes it in what only restricts", async () => {
  const { payable, restricting } = await setUp()
  for (const give of payable(USDC)) await expect(give(), String(give)).rejects.toThrow("token's own contract")
  for (const give of restricting(USDC)) await expect(give(), String(give)).resolves.toBeDefined()
})

it("denies an offer whose payee is a token's contract, without asking a person", async () => {
  const { agent } = await setUp()
  const answer = await agent.authorize({ paymentRequired: challenge([offer({ payTo: USDC })]) })
  expect(answer).toMatchObject({ decision: 'deny', reasons: ['no_payable_offer'] })
  expect(JSON.stringify(answer)).toContain('invalid_pay_to')
})
