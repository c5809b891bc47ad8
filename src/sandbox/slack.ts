import { Hono } from 'hono'
import { RateLimiterMemory } from 'rate-limiter-flexible'
import { SLACK_ORIGIN } from '@/core/slack-url'
import { SECOND_MS } from '@/core/time'
import { type Listening, serveApp } from './listen'
import { refusalOf } from './slack-payload'

export const SLACK_WEBHOOK_URL = `${SLACK_ORIGIN}/services/TSANDBOX/BSANDBOX/sandbox`

const KEPT_MESSAGES = 1000
/** One message a second for each webhook, with short bursts. */
const RATE = { points: 20, duration: 20 }

export interface SlackMessage {
  path: string
  receivedAt: string
  payload: unknown
}

export interface SlackStandIn extends Listening {
  messagesUrl: string
  /** Those that it accepted, oldest first. */
  messages: SlackMessage[]
}

/** Slack's incoming webhooks. `interfere` can delay an answer, or give another. */
export async function startSlack(interfere?: (path: string) => Promise<Response | undefined>): Promise<SlackStandIn> {
  const messages: SlackMessage[] = []
  const limiter = new RateLimiterMemory(RATE)
  const app = new Hono()
    .get('/messages', (c) => c.body(JSON.stringify(messages, null, 2), 200, { 'content-type': 'application/json' }))
    .post('/services/:team{T\\w+}/:bot{B\\w+}/:secret', async (c) => {
      const payload: unknown = await c.req.json().catch(() => undefined)
      const other = await interfere?.(c.req.path)
      if (other) return other
      const { consumedPoints, msBeforeNext } = await limiter.penalty(c.req.path)
      if (consumedPoints > RATE.points)
        return c.text('rate_limited', 429, { 'retry-after': String(Math.ceil(msBeforeNext / SECOND_MS)) })
      const refusal = refusalOf(payload)
      if (refusal) return c.text(refusal, 400)
      if (messages.push({ path: c.req.path, receivedAt: new Date().toISOString(), payload }) > KEPT_MESSAGES)
        messages.shift()
      return c.text('ok')
    })
    .notFound((c) => c.text('no_service', 404))
  const listening = await serveApp(app)
  return { ...listening, messagesUrl: `${listening.url}/messages`, messages }
}
