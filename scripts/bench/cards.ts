import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import Stripe from 'stripe'
import { Pool } from 'undici'
import { toUnixSeconds } from '@/core/time'
import type { Reply } from '@/rails/card/answer-request'
import { REAL_TIME_EVENT } from '@/rails/stripe/events'
import type { Bench, Installation } from './bench'
import { type Figures, measureAuthorize, summarize } from './load'
import { type Seeded, WEBHOOK_SECRET } from './seed'

const CARDS_PER_SECOND = 200
const WARM_UP_SECONDS = 3
const SECONDS = 10

interface CardFigures extends Figures {
  requests: number
  slowestMs: number
  declinedForTime: number
  floodPerSecond: number
}

function requestEvent(cardId: string): string {
  const id = randomUUID()
  const object = {
    id: `iauth_${id}`,
    card: { id: cardId },
    amount: 0,
    approved: false,
    currency: 'usd',
    status: 'pending',
    created: toUnixSeconds(new Date()),
    merchant_data: { network_id: '1', name: 'Shop', category: 'book_stores', category_code: '5942', country: 'US' },
    pending_request: { amount: 50, currency: 'usd', is_amount_controllable: false },
    request_history: [],
    transactions: [],
  }
  return JSON.stringify({ id: `evt_${id}`, type: REAL_TIME_EVENT, livemode: false, data: { object } }, null, 2)
}

/** Whether it was approved. It must be, unless time ran out. */
async function ask(pool: Pool, organizationId: string, cardId: string): Promise<boolean> {
  const payload = requestEvent(cardId)
  const { body } = await pool.request({
    path: `/api/webhooks/stripe/${organizationId}`,
    method: 'POST',
    headers: { 'stripe-signature': Stripe.webhooks.generateTestHeaderString({ payload, secret: WEBHOOK_SECRET }) },
    body: payload,
  })
  const reply = (await body.json()) as Partial<Reply>
  if (reply.approved || reply.metadata?.budgetbrake_reasons === 'decision_timeout') return reply.approved === true
  throw new Error(`A card was not approved: ${JSON.stringify(reply)}`)
}

/** An open loop: each request goes out at its time, whatever became of those before, and is timed from when it was due. */
async function measureCards(
  url: string,
  seeded: Seeded,
  seconds: number,
  floodConnections: number,
): Promise<CardFigures> {
  const { organizationId, cardIds, keys } = seeded
  const pool = new Pool(url)
  const start = performance.now()
  const swipe = async (_: unknown, count: number): Promise<{ isApproved: boolean; ms: number }> => {
    const due = start + (count * 1000) / CARDS_PER_SECOND
    await sleep(Math.max(0, due - performance.now()))
    const sent = Math.min(due, performance.now())
    const isApproved = await ask(pool, organizationId, cardIds[count % cardIds.length] ?? '')
    return { isApproved, ms: performance.now() - sent }
  }
  const [flood, answers] = await Promise.all([
    measureAuthorize(url, keys, floodConnections, seconds),
    Promise.all(Array.from({ length: seconds * CARDS_PER_SECOND }, swipe)),
  ]).finally(() => pool.close())
  const latenciesMs = answers.map(({ ms }) => ms)
  return {
    ...summarize([{ seconds, latenciesMs }]),
    requests: answers.length,
    slowestMs: Math.max(...latenciesMs),
    declinedForTime: answers.filter(({ isApproved }) => !isApproved).length,
    floodPerSecond: summarize([flood]).perSecond,
  }
}

/** `meanwhile` is done over and over while the cards are timed. */
export async function printCards(
  { url, seeded }: Installation,
  floodConnections: number,
  meanwhile: (() => Promise<unknown>)[] = [],
): Promise<void> {
  await measureCards(url, seeded, WARM_UP_SECONDS, floodConnections)
  let isTiming = true
  const seconds = meanwhile.length > 0 ? 3 * SECONDS : SECONDS
  const [figures] = await Promise.all([
    measureCards(url, seeded, seconds, floodConnections).finally(() => (isTiming = false)),
    ...meanwhile.map(async (work) => {
      while (isTiming) await work()
    }),
  ])
  console.log(`${CARDS_PER_SECOND} card requests a second, while ${floodConnections} connections flood authorize:`)
  const row = {
    requests: figures.requests,
    'p50 ms': Math.round(figures.p50Ms),
    'p99 ms': Math.round(figures.p99Ms),
    'slowest ms': Math.round(figures.slowestMs),
    'declined for time': figures.declinedForTime,
    'authorize per second': Math.round(figures.floodPerSecond),
  }
  console.table({ cards: row })
}

export async function benchCards(bench: Bench): Promise<void> {
  await printCards(await bench.fresh(), 64)
}
