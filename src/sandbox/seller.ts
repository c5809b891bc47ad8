import { HTTPFacilitatorClient, type RouteConfig } from '@x402/core/server'
import { ExactEvmScheme } from '@x402/evm/exact/server'
import { paymentMiddleware, x402ResourceServer } from '@x402/hono'
import { Hono } from 'hono'
import { generatePrivateKey, privateKeyToAddress } from 'viem/accounts'
import type { Address } from '@/chains/networks'
import { NETWORK } from './chain-client'
import { type Listening, serveApp } from './listen'

export interface Seller extends Listening {
  payTo: Address
}

interface SellerOptions {
  facilitatorUrl: string
  payTo?: Address
  port?: number
}

/** The official x402 seller, with `/weather` at 0.01 USDC and `/report` at 0.50. */
export async function startSeller(options: SellerOptions): Promise<Seller> {
  const { facilitatorUrl, payTo = privateKeyToAddress(generatePrivateKey()), port } = options
  const server = new x402ResourceServer(new HTTPFacilitatorClient({ url: facilitatorUrl }))
  server.register(NETWORK.id, new ExactEvmScheme())
  await server.initialize()

  const priced = (price: string, description: string): RouteConfig => ({
    accepts: { scheme: 'exact', network: NETWORK.id, price, payTo },
    description,
    mimeType: 'application/json',
  })
  const routes = { '/weather': priced('$0.01', 'The weather now'), '/report': priced('$0.50', 'A market report') }

  const app = new Hono()
  app.use(paymentMiddleware(routes, server, undefined, undefined, false))
  app.get('/', (c) => c.json({ paid: Object.keys(routes) }))
  app.all('/weather', (c) => c.json({ city: c.req.query('city') ?? 'Lisbon', sky: 'sunny', temperatureCelsius: 21 }))
  app.all('/report', (c) => c.json({ title: 'Market report', summary: 'Sample data from the sandbox seller.' }))
  return { ...(await serveApp(app, port)), payTo }
}
