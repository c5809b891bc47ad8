import { Credential } from 'mppx'
import { createWalletClient, custom } from 'viem'
import { privateKeyToAccount } from 'viem/accounts'
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { TEMPO_MODERATO } from '@/chains/networks'
import { addKnownPayee } from '@/features/payees/router'
import { loadPayments } from '@/ledger/budget'
import { releasePayment, settlePayment } from '@/rails/chain/end-payment'
import { memoFor } from '@/rails/mpp/messages/to-terms'
import { startTempoChain } from '@/sandbox/tempo/chain'
import { OUSD, PATH_USD } from '@/sandbox/tempo/chain-client'
import { OPERATOR } from '@/testing/factories'
import { connectMcp, runMcp } from '../../mcp-server/testing/launch'
import { dryRun } from './dry-run'
import { BudgetbrakeClient, payFetch, wrapFetchWithPayment } from './library'
import { orderSchema } from './order'
import { newAddress, startMppShop } from './testing/mpp-shop'
import { addBuyer, startRelay, useWorld } from './testing/world'

const FUNDS = 1_000_000n
// The local chain's simulation wants the sender to hold the token that the sponsor pays the fee in.
const SPONSORED = { sponsored: true, currencies: [PATH_USD] }
const world = useWorld()
let tempo
beforeAll(async () => void (tempo = await startTempoChain()))
afterAll(() => tempo.stop())

async function setUp(route = {}, methods = ['x402.exact', 'mpp.tempo'], funded = true) {
  const shop = await startMppShop(tempo, route)
  const { host } = shop
  const buyer = await addBuyer(world, [{ host, payTo: world.seller.payTo }], { policy: { methods } })
  for (const address of [shop.payTo, ...(route.splits ?? []).map(({ recipient }) => recipient)]) {
    await buyer.change((tx) =>
      addKnownPayee(tx, OPERATOR, { host, network: TEMPO_MODERATO, address: address.toLowerCase() }),
    )
  }
  if (funded) await tempo.fund(buyer.walletAddress, FUNDS, route.currencies?.[0] ?? OUSD)
  const spentOnTempo = async () => FUNDS - (await tempo.balanceOf(buyer.walletAddress))
  const close = (how) =>
    buyer.change(async ({ books }) => {
      const [{ id }] = await buyer.payments()
      await how(books, (await loadPayments(books, [id]))[0])
    })
  return { shop, buyer, url: shop.url, spentOnTempo, close, received: () => tempo.balanceOf(shop.payTo) }
}

function libraryFor({ key }, account) {
  const client = new BudgetbrakeClient({ account, serverUrl: world.server.url, agentKey: key })
  onTestFinished(() => client.close())
  return client
}

it('pays the official seller and ten new recipients of splits, and a fee within the maximum', async () => {
  const splits = Array.from({ length: 10 }, () => ({ recipient: newAddress(), amount: '0.001' }))
  splits[0].memo = `0x${'ab'.repeat(32)}`
  const { shop, buyer, url, spentOnTempo, received } = await setUp({ splits })
  const verdict = await dryRun(buyer.client, orderSchema.parse({ url }), new AbortController().signal)
  expect([verdict, shop.paidRequests]).toMatchObject([{ decision: 'allow', amountUsd: '0.02' }, []])

  const paid = await buyer.buy({ url, maxAmountUsd: '0.02' })
  expect(paid).toMatchObject({ status: 'paid', amountUsd: '0.02', maxFeeUsd: '0.0936', network: 'eip155:42431' })
  expect([paid.body, paid.transaction]).toEqual([expect.stringContaining('Sunny'), shop.sales[0].reference])
  expect(await received()).toBe(10_000n)
  for (const { recipient } of splits) expect(await tempo.balanceOf(recipient, OUSD)).toBe(1000n)
  expect(await spentOnTempo()).toSatisfy((micros) => micros > 20_000n && micros <= 113_600n)
})

it("pays no fee to a sponsor, through the library's fetch and a wallet client, beside the agent's own login", async () => {
  const { shop, buyer, url, spentOnTempo } = await setUp(SPONSORED)
  const transport = custom({ request: () => Promise.reject(new Error('no RPC')) })
  const client = libraryFor(buyer, createWalletClient({ account: privateKeyToAccount(buyer.walletKey), transport }))
  const response = await wrapFetchWithPayment(fetch, client)(url, { headers: { authorization: 'Bearer mine' } })
  expect(await response.json()).toMatchObject({ forecast: 'Sunny all week.' })
  expect([response.payment.maxFeeUsd, await spentOnTempo()]).toEqual(['0.00', 20_000n])
  expect(shop.paidRequests[0].headers.get('authorization')).toMatch(/^Bearer mine, Payment [\w-]+$/)
})

it('pays through the built MCP server, whose doctor reads the balance on Tempo', async () => {
  const { buyer, url, received } = await setUp({}, ['mpp.tempo'])
  const names = ['BASE', 'BASE_SEPOLIA', 'TEMPO', 'TEMPO_MODERATO']
  const rpcs = Object.fromEntries(names.map((name) => [`BUDGETBRAKE_RPC_${name}`, tempo.rpcUrl]))
  const { stdout } = await runMcp(['doctor'], { ...buyer.environment, ...rpcs })
  expect(stdout).toMatch(/ok +balance +The registered wallet on Tempo Moderato: 1.00 OUSD, 0.00 pathUSD/)
  const mcp = await connectMcp('new', buyer.environment)
  expect(await mcp.call('fetch_paid', { url })).toMatchObject({ status: 'paid', httpStatus: 200, amountUsd: '0.02' })
  expect(await received()).toBe(20_000n)
})

it('sends the credential in the header that the challenge names, once, and passes no secret or challenge on', async () => {
  const { shop, buyer, url } = await setUp()
  shop.alterChallenge = (challenge) => challenge.replaceAll('intent=', 'header="Payment-Authorization", intent=')
  shop.conduct = (_, request) => {
    const credential = request.headers.get('payment-authorization')
    const { signature } = Credential.deserialize(credential).payload
    const headers = { location: '/next', 'www-authenticate': 'Payment id="a", Bearer realm="b"', echo: credential }
    return new Response(`${credential} ${signature} 0x76ff${signature.slice(-130)}`, { status: 307, headers })
  }
  const paid = await buyer.buy({ url, headers: { Authorization: 'Bearer mine' } })
  expect(paid).toMatchObject({
    httpStatus: 307,
    headers: { 'www-authenticate': 'Bearer realm="b"', echo: 'Payment [payment]' },
    body: 'Payment [payment] 0x[transaction] 0x76ff[signature]',
  })
  expect(shop.paidRequests.map(({ headers }) => headers.get('authorization'))).toEqual(['Bearer mine'])
})

it.each([{ Authorization: 'Bearer a, payment e30' }, { 'Payment-Authorization': 'e30' }])(
  "refuses a credential of the caller's own: %o",
  (headers) => expect(orderSchema.safeParse({ url: 'https://api.example.com', headers }).success).toBe(false),
)

it.each([false, true])('does not pay twice for a lost response (sponsored: %s)', async (sponsored) => {
  const { shop, buyer, url, spentOnTempo, received, close } = await setUp(sponsored ? SPONSORED : {})
  shop.conduct = async (sell) => void (await sell())
  const lost = await buyer.buy({ url })
  expect(lost).toMatchObject({ error: 'payment_outcome_unknown' })
  const spent = await spentOnTempo()

  shop.conduct = (sell) => sell()
  const { idempotencyKey } = lost
  for (const retry of [{ url }, { url, idempotencyKey }]) {
    const reason = expect.stringContaining('already been used')
    expect(await buyer.connect().buy(retry)).toMatchObject({ error: 'payment_outcome_unknown', idempotencyKey, reason })
  }
  expect([shop.credentials.length, new Set(shop.credentials).size]).toEqual([3, 1])
  expect(await buyer.payments()).toMatchObject([{ status: 'submitted', inDoubt: true }])

  const settlement = {
    transaction: shop.sales[0].reference,
    blockNumber: 1n,
    settledAt: new Date(),
    feeMicros: spent - 20_000n,
  }
  await close((books, payment) => settlePayment(books, payment, settlement))
  expect(await buyer.buy({ url, idempotencyKey })).toMatchObject({ error: 'already_paid' })
  expect([await received(), await spentOnTempo()]).toEqual([20_000n, spent])
})

it("stays in doubt after the seller's 500, and delivers on a retry with the same transaction", async () => {
  const { shop, buyer, url, received } = await setUp()
  const problem = { type: 'https://paymentauth.org/problems/internal-payment-error', detail: 'An error occurred.' }
  shop.conduct = () => Response.json(problem, { status: 500 })
  expect(await buyer.buy({ url })).toMatchObject({ error: 'payment_outcome_unknown', reason: problem.detail })
  shop.conduct = (sell) => sell()
  expect(await buyer.buy({ url })).toMatchObject({ status: 'paid', httpStatus: 200, replayed: true })
  const [first, second] = shop.paidRequests.map(({ headers }) => headers.get('authorization'))
  expect([second, await received()]).toEqual([first, 20_000n])
})

it("gives the seller's reason for a refusal, and signs the key afresh once its payment is released", async () => {
  const { shop, buyer, url, received, close } = await setUp()
  const problem = { type: 'https://paymentauth.org/problems/verification-failed', detail: 'Not now.' }
  shop.conduct = () => Response.json(problem, { status: 402 })
  const order = { url, idempotencyKey: 'forecast-1' }
  expect(await buyer.buy(order)).toMatchObject({ error: 'payment_rejected', reason: 'Not now.' })

  await close((books, payment) => releasePayment(books, payment, { cause: 'lapsed', blockNumber: 1n }))
  shop.conduct = (sell) => sell()
  expect(await buyer.buy(order)).toMatchObject({ status: 'paid', httpStatus: 200, replayed: false })
  expect([await received(), (await buyer.payments()).length]).toEqual([20_000n, 2])
})

describe('a seller that offers both protocols', () => {
  const both = () => ({ price: '0.005', x402Url: `${world.seller.url}/weather` })

  it.each([
    ['x402.exact', 'eip155:84532'],
    ['mpp.tempo', 'eip155:42431'],
  ])('is paid once, by %s if that is the method that the agent has', async (method, network) => {
    const { buyer, url, spentOnTempo } = await setUp(both(), [method])
    expect(await buyer.buy({ url })).toMatchObject({ status: 'paid', httpStatus: 200, network })
    expect([(await buyer.spent()) > 0n, (await spentOnTempo()) > 0n]).toEqual([
      method !== 'mpp.tempo',
      method === 'mpp.tempo',
    ])
  })

  it('is paid by x402 from an account that signs no transactions, which reserves nothing for MPP alone', async () => {
    const { buyer, url } = await setUp({ ...both(), price: '0.000001', sponsored: true })
    const { address, signTypedData } = privateKeyToAccount(buyer.walletKey)
    const paid = await payFetch(libraryFor(buyer, { address, signTypedData }), { url })
    expect(paid).toMatchObject({ status: 'paid', httpStatus: 200, network: 'eip155:84532' })

    const alone = await setUp({}, undefined, false)
    const call = payFetch(libraryFor(alone.buyer, { address: alone.buyer.walletAddress, signTypedData }), {
      url: alone.url,
    })
    await expect(call).rejects.toMatchObject({ code: 'wallet_unavailable', message: expect.stringContaining('Tempo') })
    expect(await alone.buyer.payments()).toEqual([])
  })
})

it('sends nothing that an account signed as another kind of transaction', async () => {
  const { shop, buyer, url } = await setUp({}, undefined, false)
  const account = privateKeyToAccount(buyer.walletKey)
  const signTransaction = () => account.signTransaction({ chainId: 42431, gasPrice: 1n })
  const call = payFetch(libraryFor(buyer, { ...account, signTransaction }), { url })
  await expect(call).rejects.toMatchObject({ code: 'wallet_unavailable' })
  expect(shop.paidRequests).toEqual([])
})

const STRANGER = newAddress().toLowerCase()
const inTerms = (changes) => (answer) => Object.assign(answer.transaction, changes)
const inTransfer = (position, changes) => (answer) => Object.assign(answer.transaction.transfers[position], changes)
const echoing =
  (id, realm, replayed, change = (challenge) => challenge) =>
  (answer) => {
    answer.challenge = change(answer.challenge.replace(/id="[^"]*", realm="[^"]*"/, `id="${id}", realm="${realm}"`))
    answer.replayed = replayed
    answer.transaction.transfers[0].memo = memoFor({ id, realm }, 'nonce')
  }
const withOtherRequest = (challenge) =>
  challenge.replace(/(?<=request=")[^"]*/, (request) =>
    Buffer.from(Buffer.from(request, 'base64url').toString().replace('20000', '30000')).toString('base64url'),
  )

it.each([
  ['another wallet', inTerms({ from: STRANGER }), 'wallet_mismatch'],
  ['another recipient', inTransfer(0, { to: STRANGER })],
  ['another amount', inTransfer(0, { amount: '15001' })],
  ["another split's recipient", inTransfer(1, { to: STRANGER })],
  ["another split's amount", inTransfer(1, { amount: '5001' })],
  ['one more transfer', (answer) => answer.transaction.transfers.push({ to: STRANGER, amount: '1' })],
  ['another token', inTerms({ token: STRANGER })],
  ['real money', inTerms({ chainId: 4217 })],
  ['a sponsor that the seller did not offer', inTerms({ sponsored: true })],
  ['more gas', inTerms({ gas: '2400100' })],
  ['dearer gas', inTerms({ maxFeePerGas: '49000000000' })],
  ['a longer window', (answer) => (answer.transaction.validBefore += 45)],
  ['no window', inTerms({ validBefore: 0 })],
  ["another challenge's memo", inTransfer(0, { memo: memoFor({ id: 'other', realm: '127.0.0.1' }, 'nonce') })],
  ['a challenge that the seller did not send', echoing('other', '127.0.0.1', false)],
  ["a replay of another realm's challenge", echoing('other', 'other.example', true)],
  ['a replay of a challenge on other terms', echoing('other', '127.0.0.1', true, withOtherRequest)],
  ['an offer that the seller did not make', (answer) => (answer.offerIndex = 9)],
  [
    'a replay on terms that are gone',
    (answer) => Object.assign(answer, { offerIndex: null, replayed: true }),
    'payment_outcome_unknown',
  ],
])('signs nothing for a server that asks for %s', async (_, lie, error = 'signing_refused') => {
  const { shop, buyer, url } = await setUp({ splits: [{ recipient: newAddress(), amount: '0.005' }] }, undefined, false)
  const relay = await startRelay(world)
  relay.alter = (procedure, answer) => procedure === 'authorize' && lie(answer)
  const signed = []
  const openSigner = () => ({ address: buyer.walletAddress, signTransaction: async (terms) => signed.push(terms) })
  expect(await buyer.connect({ ...relay, openSigner }).buy({ url })).toMatchObject({ error })
  expect([signed, shop.paidRequests]).toEqual([[], []])
})

it('signs nothing above maxAmountUsd, though the server allows it', async () => {
  const { shop, buyer, url } = await setUp({}, undefined, false)
  const relay = await startRelay(world)
  let allowed
  relay.alter = (procedure, answer) => {
    if (procedure === 'authorize') Object.assign(answer, (allowed ??= { ...answer, replayed: true }))
  }
  shop.conduct = () => undefined
  const { buy } = buyer.connect(relay)
  await buy({ url })
  const refused = await buy({ url, maxAmountUsd: '0.01', payAgain: true })
  expect(refused).toMatchObject({
    error: 'policy_denied',
    intentId: allowed.intentId,
    reasons: ['max_amount_exceeded'],
  })
  expect(shop.paidRequests).toHaveLength(1)
})
