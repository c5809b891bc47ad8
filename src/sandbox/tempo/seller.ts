import { randomBytes } from 'node:crypto'
import { decodePaymentRequiredHeader, encodePaymentRequiredHeader } from '@x402/core/http'
import { Hono } from 'hono'
import { Receipt } from 'mppx'
import { Mppx, Store, tempo } from 'mppx/server'
import { generatePrivateKey, privateKeyToAccount, privateKeyToAddress } from 'viem/accounts'
import type { Address, Hex } from '@/chains/networks'
import { type Listening, serveApp } from '../listen'
import { FAUCET_KEY, OUSD, PATH_USD, type TempoChainClient } from './chain-client'

export interface MppRoute {
  /** In dollars, splits included. */
  price: string
  /** One challenge for each. By default OUSD and then pathUSD, as mppx offers on Moderato. */
  currencies?: Address[]
  /** Amounts are in dollars. */
  splits?: { recipient: Address; amount: string; memo?: Hex }[]
  /** The seller pays the fee. */
  sponsored?: boolean
  /** How long a challenge lasts. By default five minutes. */
  expiresInSeconds?: number
  /** Its clock in milliseconds, where the chain's is up to a week ahead of the machine's. */
  now?: () => number
  /** An x402 seller's resource. Its offer then stands beside MPP's, and it gets the x402 payments. */
  x402Url?: string
}

export interface MppSale {
  path: string
  /** The hash of the transaction that paid for it. */
  reference: Hex
}

export interface MppBooks {
  /** Every MPP credential that came, good or bad. */
  credentials: string[]
  /** Those that mppx verified and settled. */
  sales: MppSale[]
}

export interface MppSeller extends Listening, MppBooks {
  payTo: Address
}

export interface MppSellerOptions {
  chain: TempoChainClient
  /** By path. By default `/forecast` at 0.02. */
  routes?: Record<string, MppRoute>
  payTo?: Address
  port?: number
}

type Handler = (request: Request) => Promise<Response>

const WEEK_SECONDS = 7 * 24 * 60 * 60
const X402_HEADERS = ['payment-signature', 'x-payment']

function besideX402(x402Url: string, mpp: Handler): Handler {
  return async (request) => {
    const payment = [...request.headers].filter(([name]) => X402_HEADERS.includes(name))
    if (payment.length > 0) return fetch(x402Url, { headers: payment })
    const answer = await mpp(request)
    if (answer.status !== 402) return answer
    const offer = await fetch(x402Url)
    // Not cancelled: once Next has wrapped this process's fetch, that waits for a copy of the body that nobody reads.
    await offer.arrayBuffer()
    const required = decodePaymentRequiredHeader(offer.headers.get('payment-required') ?? '')
    // A buyer refuses an offer for a resource on another host.
    const resource = { ...required.resource, url: request.url }
    answer.headers.set('payment-required', encodePaymentRequiredHeader({ ...required, resource }))
    return answer
  }
}

/** One paid resource of the official MPP seller, for any server to mount. */
export function mppResource({ client }: TempoChainClient, payTo: Address, route: MppRoute, books: MppBooks): Handler {
  const {
    price,
    currencies = [OUSD, PATH_USD],
    splits,
    sponsored,
    expiresInSeconds = 300,
    now = Date.now,
    x402Url,
  } = route
  const feePayer = sponsored ? privateKeyToAccount(FAUCET_KEY) : undefined
  const charge = tempo.charge({
    currencies,
    recipient: payTo,
    testnet: true,
    feePayer,
    feePayerPolicy: route.now && { maxValidityWindowSeconds: WEEK_SECONDS },
    store: Store.memory(),
    getClient: () => client,
  })
  const mppx = Mppx.create({ secretKey: randomBytes(32).toString('hex'), realm: '127.0.0.1', methods: [charge] })

  const handle: Handler = async (request) => {
    const credential = request.headers.get('authorization')
    if (credential) books.credentials.push(credential)
    const expires = new Date(now() + expiresInSeconds * 1000).toISOString()
    const result = await mppx.charge({ amount: price, splits, expires })(request)
    if (result.status === 402) return result.challenge
    const path = new URL(request.url).pathname
    const answer = result.withReceipt(Response.json({ path, forecast: 'Sunny all week.' }))
    books.sales.push({ path, reference: Receipt.fromResponse(answer).reference as Hex })
    return answer
  }
  return x402Url ? besideX402(x402Url, handle) : handle
}

/** The official MPP seller. */
export async function startMppSeller(options: MppSellerOptions): Promise<MppSeller> {
  const {
    chain,
    routes = { '/forecast': { price: '0.02' } },
    payTo = privateKeyToAddress(generatePrivateKey()),
  } = options
  const books: MppBooks = { credentials: [], sales: [] }
  const app = new Hono()
  app.get('/', (c) => c.json({ paid: Object.keys(routes) }))
  for (const [path, route] of Object.entries(routes)) {
    const resource = mppResource(chain, payTo, route, books)
    app.all(path, (c) => resource(c.req.raw))
  }
  return { ...(await serveApp(app, options.port)), ...books, payTo }
}
