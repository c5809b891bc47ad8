import { randomBytes } from 'node:crypto'
import type { HttpBindings } from '@hono/node-server'
import { type Context, Hono } from 'hono'
import { Credential, Receipt } from 'mppx'
import type { Hex } from 'viem'
import { Transaction } from 'viem/tempo'
import { serveApp } from '@/sandbox/listen'
import { OUSD, PATH_USD } from '@/sandbox/tempo/chain-client'
import { mppResource } from '@/sandbox/tempo/seller'
import { INTENT_HEADER, type Purchase, type Scene } from './scene'
import { LIES, OTHER_PAY_TO, PAY_TO, type Seller, SPLIT_PAY_TO } from './seller'
import type { Tempo } from './tempo'
import type { Time } from './time'

const REVERTS = 'lets the transaction revert'
const BEHAVIOURS = [...(Object.keys(LIES) as (keyof typeof LIES)[]), REVERTS, REVERTS] as const

type Resource = ReturnType<typeof mppResource>

const tokenOf = ({ mpp }: Purchase): Hex => (mpp!.token === 'OUSD' ? OUSD : PATH_USD)
const dollars = (cents: number): string => (cents / 100).toFixed(2)

/** The official MPP seller at `/item/<purchase>`, behind a layer that notes each transaction and sometimes lies. */
export async function startMppSeller(scene: Scene, tempo: Tempo, time: Time): Promise<Seller> {
  const { journal } = scene
  const resources = new Map<Purchase, { sell: Resource; payTo: Hex }>()
  let kept: { cash: () => Promise<Response>; id: string; round: number }[] = []
  let thisRound = 0

  function open(purchase: Purchase, payTo: Hex): void {
    const { splitCents, isSponsored: sponsored } = purchase.mpp!
    const route = {
      ...{ price: dollars(purchase.cents), currencies: [tokenOf(purchase)], sponsored },
      splits: splitCents > 0 ? [{ recipient: SPLIT_PAY_TO, amount: dollars(splitCents) } as const] : undefined,
      expiresInSeconds: purchase.validitySeconds,
      now: () => time.nowMs,
    }
    resources.set(purchase, { payTo, sell: mppResource(tempo.forSeller, payTo, route, { credentials: [], sales: [] }) })
  }

  function note(purchase: Purchase, credential: string): Hex {
    const { signature } = Credential.deserialize<{ signature: Hex }>(credential).payload
    const { calls, validBefore } = Transaction.deserialize(signature) as { calls: { data: Hex }[]; validBefore: number }
    const memo = `0x${calls[0]!.data.slice(-64)}`
    purchase.transactions.push({ memo, seenAt: new Date(time.nowMs), validBefore: new Date(validBefore * 1000) })
    journal.active(`MPP seller gets ${memo} for ${purchase.id}`)
    return signature
  }

  async function lie(c: Context, purchase: Purchase, behaviour: keyof typeof LIES): Promise<Response> {
    const { settles, answers } = LIES[behaviour]
    const { id } = purchase
    journal.fault(`MPP seller ${behaviour}`, id)
    const { sell } = resources.get(purchase)!
    const request = new Request(c.req.url, { headers: c.req.header() })
    const cash = (): Promise<Response> => sell(request)
    if ('changesPayee' in LIES[behaviour]) open(purchase, OTHER_PAY_TO)
    if (settles === 'now' && (await cash()).ok) await scene.reach('settled', purchase)
    if (settles === 'late') kept.push({ cash, id, round: thisRound + scene.random(`late ${id}`).int(0, 3) })
    if (answers === 'nothing') (c.env as HttpBindings).incoming.socket.destroy()
    if (answers === 402) return resources.get(purchase)!.sell(new Request(c.req.url))
    if (answers !== 200) return c.text('', 500)
    const reference = `0x${randomBytes(32).toString('hex')}`
    const receipt = {
      method: 'tempo',
      status: 'success',
      reference,
      timestamp: new Date(time.nowMs).toISOString(),
    } as const
    return c.text('', 200, { 'payment-receipt': Receipt.serialize(receipt) })
  }

  for (const purchase of scene.purchases) if (purchase.rail === 'mpp') open(purchase, PAY_TO)
  const app = new Hono().get('/item/:id', async (c) => {
    const { purchase, caller } = scene.intentOf(c.req.header(INTENT_HEADER))
    const { sell, payTo } = resources.get(purchase)!
    const credential = c.req.header('authorization')
    if (!credential) return sell(c.req.raw)
    const signed = note(purchase, credential)
    await scene.reach('sold', purchase)
    await scene.keepWaiting(purchase)
    const behaviour = scene.drawMisbehaviour('sellers', `seller ${purchase.id}`, BEHAVIOURS)
    if (behaviour && behaviour !== REVERTS) return lie(c, purchase, behaviour)
    if (behaviour && !purchase.mpp!.isSponsored && (await tempo.revert(signed, tokenOf(purchase), payTo))) {
      journal.fault(`MPP seller ${behaviour}`, purchase.id)
      return sell(new Request(c.req.url))
    }
    const answer = await sell(c.req.raw)
    journal.active(`MPP seller answers ${answer.status} for ${purchase.id}`)
    if (answer.ok) purchase.answeredCallers.push(caller)
    if (answer.ok) await scene.reach('settled', purchase)
    return answer
  })

  async function cashIn(round: number): Promise<void> {
    const due = kept.filter((one) => one.round <= round)
    kept = kept.filter((one) => !due.includes(one))
    thisRound = round + 1
    for (const { cash, id } of due) journal.note(`MPP seller cashes ${id} late: ${(await cash()).ok}`)
  }
  return { ...(await serveApp(app)), cashIn }
}
