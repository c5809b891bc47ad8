import { generateKeyPairSync, randomUUID } from 'node:crypto'
import { generateJwt, generateWalletJwt } from '@coinbase/cdp-sdk/auth'
import { expect, test } from 'vitest'
import { addAccount, newCredentials } from '@/sandbox/cdp/project'
import { spentToday } from '@/testing/books'
import { addCdpAgent, useCdp } from '@/testing/cdp'
import { addAgent } from '@/testing/factories'
import { outcomeOf, useDashboard } from '../testing/dashboard'

const dashboard = useDashboard()
const { server } = dashboard
const cdp = useCdp(server)

test('an owner connects, gives an agent an account, checks and disconnects, and no secret shows', async () => {
  const { api, organizationId } = await dashboard.addOwner()
  const agent = await addAgent(server, { organizationId })
  const project = cdp.addProject()
  const { credentials } = project
  const address = addAccount(project)
  const use = (account) => api.agents.setWallet.mutate({ id: agent.id, address: account, mode: 'cdp' })
  expect(await outcomeOf(use(address))).toBe('cdp_not_connected')

  const shown: unknown[] = [await api.cdp.connect.mutate(credentials)]
  expect(await api.cdp.check.query()).toEqual({ apiKey: 'ok', walletSecret: 'untested' })
  expect((await api.cdp.accounts.query()).accounts).toEqual([{ address: address.toLowerCase(), name: null }])
  expect(await outcomeOf(use(addAccount(cdp.addProject())))).toBe('cdp_account_not_found')
  expect(await use(address)).toMatchObject({ walletMode: 'cdp' })
  expect(await agent.api.whoami.query()).toMatchObject({ walletMode: 'cdp', walletAddress: address.toLowerCase() })
  expect(await api.cdp.check.query()).toEqual({ apiKey: 'ok', walletSecret: 'ok' })

  const { intentId: id, signature } = await agent.authorize()
  shown.push(await api.cdp.get.query(), await api.payments.get.query({ id }), await api.audit.list.query({}))
  shown.push(await server.services.db.cdpConnection.findMany())
  for (const secret of [...Object.values(credentials), signature.slice(2, 66)])
    expect(JSON.stringify(shown)).not.toContain(secret)

  await api.cdp.disconnect.mutate()
  expect(await api.cdp.get.query()).toEqual({ connection: null, agents: 1 })
  expect(await agent.authorize()).toMatchObject({
    error: 'sign_failed',
    message: expect.stringContaining('not connected'),
  })
  expect(await spentToday(agent)).toBe('0.01')
})

test('wrong credentials are named, and an API key that CDP refuses replaces nothing', async () => {
  const { api, organizationId } = await dashboard.addOwner()
  const { credentials } = (await addCdpAgent(server, cdp, { organizationId })).project
  const connect = (change) => api.cdp.connect.mutate({ ...credentials, ...change })
  const other = newCredentials()
  await expect(connect({ apiKeySecret: other.walletSecret })).rejects.toThrow('apiKeySecret: must be')
  await expect(connect({ walletSecret: other.apiKeySecret })).rejects.toThrow('walletSecret: must be')
  expect(await outcomeOf(connect({ apiKeySecret: other.apiKeySecret }))).toBe('cdp_unauthorized')
  expect(await api.cdp.check.query()).toEqual({ apiKey: 'ok', walletSecret: 'ok' })
  await connect({ walletSecret: other.walletSecret })
  expect(await api.cdp.check.query()).toEqual({ apiKey: 'ok', walletSecret: 'cdp_unauthorized' })
})

test('takes an ECDSA key as its key file has it', async () => {
  const { api } = await dashboard.addOwner()
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' })
  const pem = privateKey.export({ type: 'sec1', format: 'pem' }).toString()
  const credentials = { ...newCredentials(), apiKeyId: `organizations/${randomUUID()}/apiKeys/abcd`, apiKeySecret: pem }
  cdp.addProject({ credentials, walletKeys: {} })
  expect(await api.cdp.connect.mutate({ ...credentials, apiKeySecret: JSON.stringify(pem) })).toMatchObject({
    keyHint: '…abcd',
  })
})

test('the stand-in holds both tokens to the request, and a key to its first body', async () => {
  const project = cdp.addProject()
  const requestPath = `/platform/v2/evm/accounts/${addAccount(project)}/sign/typed-data`
  const types = { EIP712Domain: [], Note: [{ name: 'text', type: 'string' }] }
  const note = (text) => ({ domain: {}, types, primaryType: 'Note', message: { text } })
  const key = randomUUID()
  async function statusOf({ body = note('a'), bearer = {}, wallet = {}, idempotencyKey = key }) {
    const signed = { ...project.credentials, requestMethod: 'POST', requestHost: cdp.host, requestPath }
    const headers = {
      authorization: `Bearer ${await generateJwt({ ...signed, ...bearer })}`,
      'x-wallet-auth': await generateWalletJwt({ ...signed, requestData: body, ...wallet }),
      'x-idempotency-key': idempotencyKey,
    }
    return (await fetch(cdp.url + requestPath, { method: 'POST', headers, body: JSON.stringify(body) })).status
  }
  expect([await statusOf({}), await statusOf({}), project.signatures.length]).toEqual([200, 200, 1])
  expect(await statusOf({ body: note('b') })).toBe(422)
  expect(await statusOf({ idempotencyKey: 'pay_1' })).toBe(400)
  for (const bearer of [{ requestPath: '/platform' }, { expiresIn: -1 }]) expect(await statusOf({ bearer })).toBe(401)
  for (const wallet of [{ requestPath: '/platform' }, { requestData: note('b') }])
    expect(await statusOf({ wallet })).toBe(401)
})
