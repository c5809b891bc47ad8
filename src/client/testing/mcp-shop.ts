import { randomBytes, randomUUID } from 'node:crypto'
import { json } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { McpServer as OldServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import { createMcpHandler, Server } from '@modelcontextprotocol/server'
import { HTTPFacilitatorClient, x402ResourceServer } from '@x402/core/server'
import { ExactEvmScheme } from '@x402/evm/exact/server'
import { Mppx, Store, tempo, Transport } from 'mppx/server'
import { z } from 'zod'
import { NETWORK } from '@/sandbox/chain-client'
import { OUSD, type TempoChainClient } from '@/sandbox/tempo/chain-client'
import { newAddress } from './mpp-shop'
import { serve } from './serve'
import type { World } from './world'

export const toText = (text: string) => ({ content: [{ type: 'text', text }] })

interface Call {
  arguments: { topic?: string }
  _meta?: Record<string, never>
  /** Sends a log message on the call's stream. */
  say: (data: string) => Promise<void>
}

/**
 * An MCP server with the tools `x402` at 0.01, `mpp` at 0.02 and `free`. The official x402 resource server and mppx take
 * the payments. It has sessions for the old protocol, and also speaks the new one.
 */
export async function startMcpShop(world: World, options: { isJson?: boolean; chain?: TempoChainClient } = {}) {
  const shop = {
    payTo: newAddress(),
    /** Each message that came. */
    messages: [] as { method?: string; params?: Call }[],
    sessions: [] as OldServer[],
    /** Runs before each call, paid or not. */
    greet: (_call: Call): unknown => undefined,
    work: (call: Call): unknown => toText(`All about ${call.arguments.topic}`),
    refuses: false,
  }
  const x402 = new x402ResourceServer(new HTTPFacilitatorClient({ url: world.facilitator.url }))
  await x402.register(NETWORK.id, new ExactEvmScheme()).initialize()
  const price = { scheme: 'exact', network: NETWORK.id, price: '$0.01', payTo: shop.payTo }
  const accepts = await x402.buildPaymentRequirements(price)
  const charge = tempo.charge({
    currencies: [OUSD],
    recipient: shop.payTo,
    testnet: true,
    store: Store.memory(),
    getClient: () => options.chain!.client,
  })
  const mppxOf = () =>
    Mppx.create({
      secretKey: randomBytes(32).toString('hex'),
      realm: 'tools',
      methods: [charge],
      transport: Transport.mcpSdk(),
    })
  const mppx = mppxOf()

  const tools = {
    free: (call: Call) => shop.work(call),
    async x402(call: Call) {
      async function demand(error: string) {
        const required = await x402.createPaymentRequiredResponse(accepts, { url: 'mcp://tool/x402' }, error)
        return { isError: true, structuredContent: required, ...toText(JSON.stringify(required)) }
      }
      const payment = call._meta?.['x402/payment']
      const offer = payment && x402.findMatchingRequirements(accepts, payment)
      if (!offer) return demand('Payment required')
      const verified = await x402.verifyPayment(payment, offer)
      if (!verified.isValid) return demand(verified.invalidReason)
      const result = await shop.work(call)
      if (result.isError) return result
      if (shop.refuses) return demand('The settlement failed')
      return { ...result, _meta: { 'x402/payment-response': await x402.settlePayment(payment, offer) } }
    },
    async mpp(call: Call) {
      // With another secret, mppx does not know the challenge that the credential answers.
      const sale = await (shop.refuses ? mppxOf() : mppx).charge({ amount: '0.02' })(call)
      if (sale.status === 402) throw sale.challenge
      return sale.withReceipt(await shop.work(call))
    },
  }
  async function run(name: string, given: object, _meta: object, notify: (message: object) => Promise<void>) {
    const say = (data: string) => notify({ method: 'notifications/message', params: { level: 'info', data } })
    const call = { arguments: given, _meta, say }
    await shop.greet(call)
    return tools[name](call)
  }

  const info = { name: 'shop', version: '1' }
  const transports = new Map<unknown, StreamableHTTPServerTransport>()
  async function openSession() {
    const server = new OldServer(info, { capabilities: { logging: {} } })
    for (const name of Object.keys(tools)) {
      server.registerTool(name, { inputSchema: { topic: z.string().optional() } }, (given, extra) =>
        run(name, given, extra._meta, extra.sendNotification),
      )
    }
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      enableJsonResponse: options.isJson,
      onsessioninitialized: (id) => void transports.set(id, transport),
    })
    await server.connect(transport)
    shop.sessions.push(server)
    return transport
  }
  const modern = createMcpHandler(() => {
    const server = new Server(info, { capabilities: { tools: {}, logging: {} } })
    const listed = Object.keys(tools).map((name) => ({ name, inputSchema: { type: 'object' } }))
    server.setRequestHandler('tools/list', () => ({ tools: listed }))
    server.setRequestHandler('tools/call', ({ params }, { mcpReq }) =>
      run(params.name, params.arguments, mcpReq._meta, mcpReq.notify),
    )
    return server
  })

  const { origin, host } = await serve(async (request, response) => {
    const parsedBody = request.method === 'POST' ? await json(request) : undefined
    if (parsedBody) shop.messages.push(parsedBody)
    const session = transports.get(request.headers['mcp-session-id'])
    if (session || parsedBody?.method === 'initialize')
      return (session ?? (await openSession())).handleRequest(request, response, parsedBody)
    const asked = new Request(origin, { method: request.method, headers: request.headers })
    const answer = await modern.fetch(asked, { parsedBody })
    await pipeline(answer.body ?? [], response.writeHead(answer.status, Object.fromEntries(answer.headers)))
  })
  return Object.assign(shop, { url: `${origin}/mcp`, host })
}
