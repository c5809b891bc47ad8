import { randomUUID } from 'node:crypto'
import { verifySIWxSignature } from '@x402/extensions/sign-in-with-x'
import { getAddress, verifyTypedData } from 'viem'
import { beforeEach, expect, onTestFinished, test } from 'vitest'
import { freezeAgent } from '@/features/agents/freeze-agent'
import { setWallet } from '@/features/agents/set-wallet'
import { blockPayees } from '@/features/payees/router'
import { askApproval, askMandate, costing } from '@/features/testing/dashboard'
import { decideMandate } from '@/ledger/mandates'
import { startChain } from '@/sandbox/chain'
import { startFacilitator } from '@/sandbox/facilitator'
import { startSeller } from '@/sandbox/seller'
import { answerApproval, auditTypes, lapse, spentToday, useTestServer } from '@/testing/books'
import { addCdpAgent, useCdp } from '@/testing/cdp'
import { challenge, PAY_TO, SELLER_URL } from '@/testing/challenges'
import { agentClient, OPERATOR } from '@/testing/factories'
import { authorizePaidRequest, readSellerOffers } from '../../paid-request/authorize'
import { deriveNonce } from '../../paid-request/nonces'
import { authorizeSchema } from '../../paid-request/schemas'
import { toPurchase } from '../../paid-request/to-purchase'
import { writePayment } from '../messages/payment'
import { readChallenge } from '../messages/read-challenge'

const server = useTestServer()
const cdp = useCdp(server)
const idempotencyKey = 'one purchase'
const addAgent = (options?) => addCdpAgent(server, cdp, options)
const paymentsOf = ({ id }) =>
  server.services.db.payment.findMany({ where: { agentId: id }, orderBy: { createdAt: 'asc' } })
const isSignedBy = ({ walletAddress }, { typedData, signature }) =>
  verifyTypedData({ ...typedData, address: walletAddress, signature })
const failed = { decision: 'deny', error: 'sign_failed' }

beforeEach(() => {
  server.services.settings.cdpTimeoutMs = 12_000
})

/** Keeps the next request to sign waiting at CDP. */
function pause(project) {
  let arrive, resume
  const arrived = new Promise((resolve) => (arrive = resolve))
  const resumed = new Promise((resolve) => (resume = resolve))
  project.upcoming.push(() => (arrive(), resumed))
  return { arrived, resume }
}

const onAnotherServer = async (agent) => agentClient((await server.addReplica()).url, agent.key)

/** What a server leaves that is killed once it has reserved. */
async function reserveOnly(agent, input) {
  const request = authorizeSchema.parse({ url: SELLER_URL, paymentRequired: challenge(), ...input })
  const caller = {
    type: 'agent',
    organizationId: agent.organizationId,
    agentId: agent.id,
    keyId: agent.keyId,
    sourceAddress: '::1',
  }
  const purchase = toPurchase(caller, request, await readSellerOffers(request), {
    nonce: await deriveNonce(server.services, agent.id, request.idempotencyKey),
  })
  return (await server.services.ledger.submit(authorizePaidRequest(purchase))).payment
}

test('two organizations that sign at once each use their own credentials', async () => {
  const both = [await addAgent(), await addAgent()]
  const turns = Array.from({ length: 8 }, () => both).flat()
  const answers = await Promise.all(turns.map(({ agent }) => agent.authorize()))
  // The stand-in finds a project by its API key, and wants that project's wallet secret and account.
  for (const [index, { agent }] of turns.entries()) expect(await isSignedBy(agent, answers[index])).toBe(true)
  expect(both.map(({ project }) => project.signatures.length)).toEqual([8, 8])
})

test('repeats get the one stored signature, which nothing else shows', async () => {
  const { agent, project } = await addAgent()
  const answers = await Promise.all(Array.from({ length: 6 }, () => agent.authorize({ idempotencyKey })))
  project.upcoming.push('server_error')
  answers.push(await agent.authorize({ idempotencyKey }))
  const [{ intentId, typedData, signature }] = answers
  for (const answer of answers) expect(answer).toMatchObject({ intentId, typedData, signature })
  expect([project.signatures, project.upcoming, await spentToday(agent)]).toEqual([
    [signature],
    ['server_error'],
    '0.01',
  ])

  await agent.api.reportReceipt.mutate({ intentId, outcome: 'answered', httpStatus: 200 })
  const types = (await auditTypes(server, intentId)).filter((type) => type !== 'payment.replayed')
  expect(types).toEqual(['payment.authorized', 'payment.signed', 'payment.delivered'])
  const { rows } = await server.services.pool.query(
    'SELECT t::text FROM payments t UNION ALL SELECT t::text FROM audit_events t UNION ALL SELECT t::text FROM decisions t',
  )
  expect(JSON.stringify([rows, await agent.api.listPayments.query()])).not.toContain(signature.slice(2, 66))
})

test.each([
  ['timeout', 'cdp_timeout'],
  ['rate_limit', 'cdp_rate_limited'],
  ['server_error', 'cdp_unavailable'],
  ['other_signer', 'cdp_wrong_signature'],
  ['other_data', 'cdp_wrong_signature'],
])('after a %s the budget is back, and the same key tries again with the same nonce', async (mishap, cause) => {
  const { agent, project } = await addAgent({ policy: { maxUsdPerTx: '0.01', dailyCapUsd: '0.01' } })
  const { arrived, resume } = pause(project)
  if (mishap === 'timeout') server.services.settings.cdpTimeoutMs = 3000
  const asked = agent.authorize({ idempotencyKey })
  await arrived
  const [{ reference: nonce }] = await paymentsOf(agent)
  resume(mishap)
  const failure = await asked
  expect(failure).toMatchObject({ ...failed, idempotencyKey })
  expect([failure.signature, failure.typedData, await spentToday(agent)]).toEqual([undefined, undefined, '0.00'])
  const events = await server.services.db.auditEvent.findMany({
    where: { agentId: agent.id, type: 'payment.sign_failed' },
  })
  expect(events).toMatchObject([{ subjectId: failure.intentId, data: { cause } }])

  server.services.settings.cdpTimeoutMs = 12_000
  server.clock.aheadMs = 5000
  const retry = await agent.authorize({ idempotencyKey })
  expect(retry).toMatchObject({ decision: 'allow', replayed: false, typedData: { message: { nonce } } })
  expect(await isSignedBy(agent, retry)).toBe(true)
  expect(await agent.authorize({ idempotencyKey })).toEqual({ ...retry, replayed: true })
  expect((await paymentsOf(agent)).map(({ status }) => status)).toEqual(['failed', 'submitted'])
  expect(await spentToday(agent)).toBe('0.01')
})

test('a dry run asks CDP nothing, and a wallet that the client holds plays no part', async () => {
  const { agent, project } = await addAgent()
  const request = { url: SELLER_URL, paymentRequired: challenge(), walletAddress: PAY_TO }
  expect([(await agent.api.diagnose.mutate(request)).decision, project.signatures]).toEqual(['allow', []])
  expect(await isSignedBy(agent, await agent.authorize(request))).toBe(true)
})

test('a try after a failure is judged again', async () => {
  const { agent, project } = await addAgent({ policy: { maxUsdPerTx: '0.01', dailyCapUsd: '0.01' } })
  project.upcoming.push('rate_limit')
  expect(await agent.authorize({ idempotencyKey })).toMatchObject(failed)
  await agent.authorize()
  expect((await agent.authorize({ idempotencyKey })).reasons).toContain('daily_cap_exceeded')
})

test('a failure returns the use of a mandate', async () => {
  const { agent, project } = await addAgent({ policy: { stepUpUsd: '0.10' } })
  const mandateId = await askMandate(agent, { maxUsd: '0.50' })
  await agent.change((tx) => decideMandate(tx, { id: mandateId, decision: 'approve' }, OPERATOR))
  project.upcoming.push('rate_limit')
  expect(await agent.authorize({ idempotencyKey, ...costing(50) })).toMatchObject(failed)
  expect(await agent.authorize({ idempotencyKey, ...costing(50) })).toMatchObject({ decision: 'allow', mandateId })
})

test.each([
  ['its own key', { idempotencyKey }],
  ['no key', { keyGenerated: true }],
])('an approval that a request with %s used in vain is good again, once', async (_, first) => {
  const { agent, project } = await addAgent({ policy: { stepUpUsd: '0.10' } })
  const approvalId = await askApproval(agent, { idempotencyKey, ...costing(50) })
  await answerApproval(agent, approvalId, 'approve')
  project.upcoming.push('rate_limit')
  expect(await agent.authorize({ ...first, ...costing(50) })).toMatchObject({ ...failed, idempotencyKey, approvalId })

  const paid = await agent.authorize({ ...first, ...costing(50) })
  expect(paid).toMatchObject({ decision: 'allow', replayed: false })
  expect(await agent.authorize({ idempotencyKey, ...costing(50) })).toEqual({ ...paid, replayed: true })
  expect(await agent.authorize({ keyGenerated: true, payAgain: true, ...costing(50) })).toMatchObject({
    decision: 'step_up',
  })
})

test('an approval that only a mandate made needless waits for a person again', async () => {
  const { agent, project } = await addAgent({ policy: { stepUpUsd: '0.10' } })
  const request = { idempotencyKey, ...costing(50) }
  const approvalId = await askApproval(agent, request)
  const mandateId = await askMandate(agent, { maxUsd: '0.50' })
  await agent.change((tx) => decideMandate(tx, { id: mandateId, decision: 'approve' }, OPERATOR))
  project.upcoming.push('rate_limit')
  expect(await agent.authorize(request)).toMatchObject(failed)
  expect(await agent.authorize(costing(50))).toMatchObject({ decision: 'allow', mandateId })
  expect(await agent.authorize(request)).toMatchObject({ decision: 'step_up', approvalId })
})

test('a failure gives nothing back once a repeat on another server has stored a signature', async () => {
  const { agent, project } = await addAgent()
  const { arrived, resume } = pause(project)
  const slow = agent.authorize({ idempotencyKey })
  await arrived
  project.upcoming.push('in_progress')
  const { intentId, signature } = await agent.authorize({ idempotencyKey }, await onAnotherServer(agent))
  resume('rate_limit')
  expect(await slow).toMatchObject({ decision: 'allow', intentId, signature })
  expect(await spentToday(agent)).toBe('0.01')
})

test('a signature that comes after its payment failed is never handed out', async () => {
  const { agent, project } = await addAgent()
  const other = await onAnotherServer(agent)
  const { arrived, resume } = pause(project)
  const slow = agent.authorize({ idempotencyKey })
  await arrived
  project.upcoming.push('rate_limit')
  expect(await agent.authorize({ idempotencyKey }, other)).toMatchObject(failed)
  server.clock.aheadMs = 5000
  const retry = await agent.authorize({ idempotencyKey }, other)
  resume()
  expect(await slow).toMatchObject(failed)
  expect(await agent.authorize({ idempotencyKey })).toEqual({ ...retry, replayed: true })
  expect([project.signatures.length, await spentToday(agent)]).toEqual([2, '0.01'])
})

test('in a storm of repeats and failures on two servers, a key yields one authorization', async () => {
  const { agent, project } = await addAgent()
  const apis = [agent.api, await onAnotherServer(agent)]
  project.upcoming.push(...Array(8).fill('rate_limit'))
  async function insist(api) {
    for (;;) {
      server.clock.aheadMs += 1000
      const answer = await agent.authorize({ idempotencyKey }, api)
      if (answer.error !== 'sign_failed') return answer
    }
  }
  const answers = await Promise.all([...apis, ...apis, ...apis].map(insist))
  expect(new Set(answers.map(({ signature }) => signature)).size).toBe(1)
  expect([await isSignedBy(agent, answers[0]), await spentToday(agent)]).toEqual([true, '0.01'])
})

test.each([
  ['frozen', (agent) => agent.change((tx) => freezeAgent(tx, OPERATOR, agent))],
  ['pay_to_denied', (agent) => agent.change((tx) => blockPayees(tx, OPERATOR, { addresses: [PAY_TO] }))],
  [
    'wallet_mismatch',
    (agent) => agent.change((tx) => setWallet(tx, OPERATOR, { id: agent.id, address: agent.walletAddress })),
  ],
  ['payment_expired', async (agent) => lapse(agent, (await paymentsOf(agent))[0].id)],
])('what comes to be %s while CDP signs gets no signature, and holds no budget', async (reason, meanwhile) => {
  const { agent, project } = await addAgent()
  const { arrived, resume } = pause(project)
  const asked = agent.authorize()
  await arrived
  await meanwhile(agent)
  resume()
  expect(await asked).toMatchObject({ decision: 'deny', reasons: [reason] })
  expect((await paymentsOf(agent)).map(({ terms }) => terms)).toEqual([{ signer: 'cdp' }])
  expect(await spentToday(agent)).toBe('0.00')
})

test('a freeze withholds a stored signature from a slower repeat, and leaves its budget reserved', async () => {
  const { agent, project } = await addAgent()
  const { arrived, resume } = pause(project)
  const slow = agent.authorize({ idempotencyKey })
  await arrived
  await agent.authorize({ idempotencyKey }, await onAnotherServer(agent))
  await agent.change((tx) => freezeAgent(tx, OPERATOR, agent))
  resume()
  expect([(await slow).reasons, await spentToday(agent)]).toEqual([['frozen'], '0.01'])
})

test('a retry signs what a killed server had reserved, whatever the agent said of it meanwhile', async () => {
  const { agent } = await addAgent()
  const { id: intentId } = await reserveOnly(agent, { idempotencyKey })
  await agent.api.reportReceipt.mutate({ intentId, outcome: 'answered', httpStatus: 200 })
  expect(await auditTypes(server, intentId)).toEqual(['payment.authorized'])
  const retry = await agent.authorize({ idempotencyKey })
  expect(retry).toMatchObject({ intentId, replayed: true })
  expect([await isSignedBy(agent, retry), await spentToday(agent)]).toEqual([true, '0.01'])
})

test('a key that only joined a payment in doubt is free again when that one fails', async () => {
  const { agent, project } = await addAgent()
  const { id: intentId } = await reserveOnly(agent, { idempotencyKey, keyGenerated: true })
  server.clock.aheadMs = 31_000
  const joining = { idempotencyKey: randomUUID(), keyGenerated: true }
  project.upcoming.push('rate_limit')
  expect(await agent.authorize(joining)).toMatchObject({ ...failed, intentId })
  const retry = await agent.authorize(joining)
  expect(await agent.authorize(joining)).toEqual({ ...retry, decision: 'allow', replayed: true })
  expect(await spentToday(agent)).toBe('0.01')
})

test("what a client was told to sign is not given back when the agent's wallet moves to CDP", async () => {
  const { agent, project } = await addAgent()
  const moveTo = (mode) =>
    agent.change((tx) => setWallet(tx, OPERATOR, { id: agent.id, address: agent.walletAddress, mode }))
  await moveTo('client')
  const first = await agent.authorize({ idempotencyKey })
  await moveTo('cdp')
  project.upcoming.push('rate_limit')
  expect(await agent.authorize({ idempotencyKey })).toEqual({ ...first, replayed: true })
  expect([first.signature, await spentToday(agent)]).toEqual([undefined, '0.01'])
})

test('a signature pays the official seller on the chain, in whichever form CDP wrote it', async () => {
  const chain = await startChain()
  onTestFinished(chain.stop)
  const facilitator = await startFacilitator(chain)
  onTestFinished(facilitator.stop)
  const seller = await startSeller({ facilitatorUrl: facilitator.url })
  onTestFinished(seller.stop)
  const payees = [{ host: seller.host, address: seller.payTo }]
  const { agent, project } = await addAgent({ policy: { allowHosts: [seller.host] }, payees })
  await chain.mint(agent.walletAddress, 1_000_000n)

  const url = `${seller.url}/weather`
  const paymentRequired = JSON.parse(atob((await fetch(url)).headers.get('payment-required')))
  const asked = readChallenge(paymentRequired)
  project.upcoming.push(undefined, 'high_s')
  for (const paidMicros of [10_000n, 20_000n]) {
    const { signature, typedData, offerIndex } = await agent.authorize({ url, paymentRequired })
    const { name, value } = writePayment(asked, asked.offers[offerIndex], {
      signature,
      authorization: typedData.message,
    })
    expect((await fetch(url, { headers: { [name]: value } })).status).toBe(200)
    expect(await chain.balanceOf(seller.payTo)).toBe(paidMicros)
  }
})

test('signs a sign-in at CDP, which the official verifier takes, and never one for another origin', async () => {
  const { agent } = await addAgent({ policy: { signInHosts: ['*.example.com'] } })
  const info = {
    domain: 'api.example.com',
    uri: SELLER_URL,
    version: '1',
    nonce: 'a1b2c3d4e5',
    issuedAt: '2030-01-01T00:00:00Z',
  }
  const supportedChains = [{ chainId: 'eip155:84532', type: 'eip191' }]
  const signIn = (given) => agent.api.signIn.mutate({ url: SELLER_URL, challenge: { info: given, supportedChains } })
  const { signature, walletAddress } = await signIn(info)
  const payload = { ...info, ...supportedChains[0], address: getAddress(walletAddress), signature }
  expect(await verifySIWxSignature(payload)).toMatchObject({ isValid: true })
  expect(await signIn({ ...info, domain: 'bank.example.com' })).toEqual({ decision: 'deny', reason: 'origin_mismatch' })
})
