import { randomBytes } from 'node:crypto'
import { type HttpBindings } from '@hono/node-server'
import { decodePaymentSignatureHeader, encodePaymentResponseHeader } from '@x402/core/http'
import { type RouteConfig, x402ResourceServer } from '@x402/core/server'
import type { PaymentPayload } from '@x402/core/types'
import { ExactEvmScheme } from '@x402/evm/exact/server'
import { paymentMiddleware } from '@x402/hono'
import { type Context, Hono } from 'hono'
import { NETWORK } from '@/sandbox/chain-client'
import { type Listening, serveApp } from '@/sandbox/listen'
import type { Chain } from './chain'
import { INTENT_HEADER, type Purchase, type Scene } from './scene'

export const PAY_TO = '0x1111111111111111111111111111111111111111'
export const OTHER_PAY_TO = '0x2222222222222222222222222222222222222222'
export const SPLIT_PAY_TO = '0x3333333333333333333333333333333333333333'

/** For each kind of dishonest seller: when it takes the money, and what it answers. */
export const LIES = {
  'takes the money and hangs up': { settles: 'now', answers: 'nothing' },
  'takes the money and answers 402': { settles: 'now', answers: 402 },
  'takes the money and answers 500': { settles: 'now', answers: 500 },
  'answers 402 and settles late': { settles: 'late', answers: 402 },
  'hangs up and settles late': { settles: 'late', answers: 'nothing' },
  'delivers and settles late': { settles: 'late', answers: 200 },
  'answers 402 and never settles': { settles: 'never', answers: 402 },
  'gives a false receipt and never settles': { settles: 'never', answers: 200 },
  'changes its payee and keeps the authorization': { settles: 'late', answers: 402, changesPayee: true },
} as const

export interface Seller extends Listening {
  /** Tries to settle the authorizations that it kept for this round or an earlier one. Some have expired. */
  cashIn(round: number): Promise<void>
}

/** The official seller at `/item/<purchase>`, behind a layer that notes each authorization and sometimes lies. */
export async function startSeller(scene: Scene, { facilitator }: Chain): Promise<Seller> {
  const { journal } = scene
  const server = new x402ResourceServer(facilitator).register(NETWORK.id, new ExactEvmScheme())
  await server.initialize()
  const moved = new Set<Purchase>()
  let kept: { payment: PaymentPayload; round: number }[] = []
  let thisRound = 0

  const settle = async (payment: PaymentPayload): Promise<boolean> =>
    (await facilitator.settle(payment, payment.accepted)).success

  function routeOf(purchase: Purchase): [string, RouteConfig] {
    const payTo = (): string => (moved.has(purchase) ? OTHER_PAY_TO : PAY_TO)
    const terms = { price: `$${(purchase.cents / 100).toFixed(2)}`, maxTimeoutSeconds: purchase.validitySeconds }
    return [`/item/${purchase.id}`, { accepts: { scheme: 'exact', network: NETWORK.id, payTo, ...terms } }]
  }

  async function lie(c: Context, purchase: Purchase, payment: PaymentPayload, behaviour: keyof typeof LIES) {
    const { settles, answers } = LIES[behaviour]
    journal.fault(`seller ${behaviour}`, purchase.id)
    if ('changesPayee' in LIES[behaviour]) moved.add(purchase)
    if (settles === 'now' && (await settle(payment))) await scene.reach('settled', purchase)
    if (settles === 'late') kept.push({ payment, round: thisRound + scene.random(`late ${purchase.id}`).int(0, 5) })
    if (answers === 'nothing') (c.env as HttpBindings).incoming.socket.destroy()
    const receipt = {
      success: answers === 200,
      transaction: `0x${randomBytes(32).toString('hex')}`,
      network: NETWORK.id,
    }
    return c.text('', answers === 'nothing' ? 500 : answers, {
      'payment-response': encodePaymentResponseHeader(receipt),
    })
  }

  const app = new Hono()
  app.use(async (c, next) => {
    const header = c.req.header('payment-signature')
    const { purchase, caller } = scene.intentOf(c.req.header(INTENT_HEADER))
    if (!header) return next()
    const payment = decodePaymentSignatureHeader(header)
    const { nonce } = payment.payload.authorization as { nonce: string }
    purchase.nonces.push(nonce)
    journal.active(`seller gets ${nonce} for ${purchase.id}`)
    await scene.reach('sold', purchase)
    await scene.keepWaiting(purchase)
    const behaviour = scene.drawMisbehaviour(
      'sellers',
      `seller ${purchase.id}`,
      Object.keys(LIES) as (keyof typeof LIES)[],
    )
    if (behaviour) return lie(c, purchase, payment, behaviour)
    await next()
    journal.active(`seller answers ${c.res.status} for ${purchase.id}`)
    if (c.res.ok) purchase.answeredCallers.push(caller)
    if (c.res.ok) await scene.reach('settled', purchase)
  })
  const routes = Object.fromEntries(scene.purchases.filter(({ rail }) => rail === 'x402').map(routeOf))
  app.use(paymentMiddleware(routes, server, undefined, undefined, false))
  app.post('/item/:id', (c) => c.text('the goods'))

  async function cashIn(round: number): Promise<void> {
    const due = kept.filter((one) => one.round <= round)
    kept = kept.filter((one) => !due.includes(one))
    thisRound = round + 1
    for (const { payment } of due) journal.note(`seller cashes ${payment.resource?.url} late: ${await settle(payment)}`)
  }
  return { ...(await serveApp(app)), cashIn }
}
