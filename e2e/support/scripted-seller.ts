import type { ServerResponse } from 'node:http'
import { generatePrivateKey, privateKeyToAddress } from 'viem/accounts'
import { NETWORK, USDC } from '@/sandbox/chain-client'
import { listen } from '@/sandbox/listen'

export const newAddress = () => privateKeyToAddress(generatePrivateKey())

const encode = (message) => Buffer.from(JSON.stringify(message)).toString('base64')

/** A paid request, and the ways in which a seller can treat it. */
function toSale(payment, challenge, response: ServerResponse, facilitatorUrl: string) {
  let settlement
  return {
    payment,
    authorization: payment.payload.authorization,
    /** Takes the money through the official facilitator, and tells whether that worked. */
    async settle(): Promise<boolean> {
      const body = JSON.stringify({ paymentPayload: payment, paymentRequirements: payment.accepted })
      settlement = await (await fetch(`${facilitatorUrl}/settle`, { method: 'POST', body })).json()
      return settlement.success
    },
    deliver: () => response.writeHead(200, settlement && { 'payment-response': encode(settlement) }).end('the goods'),
    refuse: () => response.writeHead(402, { 'payment-required': encode({ ...challenge, error: 'declined' }) }).end(),
    fail: () => response.writeHead(500).end(),
    hangUp: () => response.destroy(),
  }
}

export type Sale = ReturnType<typeof toSale>

export async function sellHonestly(sale: Sale) {
  return (await sale.settle()) ? sale.deliver() : sale.refuse()
}

/** A seller of anything at 0.01 USDC. It is honest until a test replaces `challenge` or `sell`. */
export async function startScriptedSeller() {
  const payTo = newAddress()
  const script = {
    payTo,
    facilitatorUrl: '',
    /** Every paid request that it received. */
    sales: [] as Sale[],
    offer: {
      scheme: 'exact',
      network: NETWORK.id,
      amount: '10000',
      asset: USDC.address,
      payTo,
      maxTimeoutSeconds: 300,
      extra: { name: NETWORK.usdc.name, version: NETWORK.usdc.version },
    },
    /** Fields that replace those of its challenge. */
    challenge: {},
    sell: sellHonestly as (sale: Sale) => unknown,
  }

  const server = await listen((request, response) => {
    const resource = { url: server.url + request.url }
    const challenge = { x402Version: 2, resource, accepts: [script.offer], ...script.challenge }
    const header = request.headers['payment-signature']
    if (!header) return void response.writeHead(402, { 'payment-required': encode(challenge) }).end()
    const payment = JSON.parse(Buffer.from(String(header), 'base64').toString())
    const sale = toSale(payment, challenge, response, script.facilitatorUrl)
    script.sales.push(sale)
    script.sell(sale)
  })
  return Object.assign(script, server)
}
