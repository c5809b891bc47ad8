import { generatePrivateKey, privateKeyToAddress } from 'viem/accounts'
import { decodeHeader, encodeHeader } from '@/rails/paid-request/messages/json'
import type { TempoChainClient } from '@/sandbox/tempo/chain-client'
import { mppResource, type MppRoute } from '@/sandbox/tempo/seller'
import { serve } from './serve'

export const newAddress = () => privateKeyToAddress(generatePrivateKey())

/** Gives what to answer a paid request with, or nothing to drop the connection. `sell` is the official seller. */
type Conduct = (sell: () => Promise<Response>, request: Request) => Promise<Response | void> | Response | void

/** The official MPP seller at 0.02, behind a server whose conduct a test can set. */
export async function startMppShop(chain: TempoChainClient, route: Partial<MppRoute> = {}) {
  const shop = {
    payTo: newAddress(),
    credentials: [],
    sales: [],
    paidRequests: [] as Request[],
    conduct: ((sell) => sell()) as Conduct,
    alterChallenge: (challenge: string) => challenge,
  }
  const resource = mppResource(chain, shop.payTo, { price: '0.02', ...route }, shop)
  const { origin, host } = await serve(async ({ url, headers }, response) => {
    const request = new Request(origin + url, { headers: headers as Record<string, string> })
    const isPaid = /Payment /.test(`${headers.authorization} ${headers['payment-authorization']}`)
    if (isPaid) shop.paidRequests.push(request)
    const answer = await (isPaid ? shop.conduct(() => resource(request), request) : resource(request))
    if (!answer) return response.destroy()
    const sent = Object.fromEntries(answer.headers)
    if (answer.status === 402 && sent['www-authenticate'])
      sent['www-authenticate'] = shop.alterChallenge(sent['www-authenticate'])
    // The x402 seller behind this one names its own port.
    const x402 = decodeHeader(sent['payment-required'] ?? '') as object | undefined
    if (x402) sent['payment-required'] = encodeHeader({ ...x402, resource: { url: request.url } })
    response.writeHead(answer.status, sent).end(await answer.text())
  })
  return Object.assign(shop, { url: origin, host })
}
