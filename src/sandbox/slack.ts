import { Hono } from 'hono'
import { RateLimiterMemory } from 'rate-limiter-flexible'
import { z } from 'zod'
import { SLACK_ORIGIN } from '@/core/slack-url'
import { SECOND_MS } from '@/core/time'
import { type Listening, serveApp } from './listen'

const plainText = (max: number): z.ZodType =>
  z.strictObject({ type: z.literal('plain_text'), text: z.string().min(1).max(max), emoji: z.boolean().optional() })
const anyText = (max: number): z.ZodType =>
  plainText(max).or(
    z.strictObject({ type: z.literal('mrkdwn'), text: z.string().min(1).max(max), verbatim: z.boolean().optional() }),
  )

const buttonSchema = z.strictObject({
  type: z.literal('button'),
  text: plainText(75),
  url: z.url().max(3000).optional(),
  style: z.enum(['primary', 'danger']).optional(),
})

const blockSchema = z.union([
  z.strictObject({ type: z.literal('header'), text: plainText(150) }),
  z
    .strictObject({
      type: z.literal('section'),
      text: anyText(3000).optional(),
      fields: z.array(anyText(2000)).min(1).max(10).optional(),
    })
    .refine(({ text, fields }) => text ?? fields),
  z.strictObject({ type: z.literal('context'), elements: z.array(anyText(3000)).min(1).max(10) }),
  z.strictObject({ type: z.literal('actions'), elements: z.array(buttonSchema).min(1).max(25) }),
  z.strictObject({ type: z.literal('divider') }),
])

const payloadSchema = z.object({ text: z.string().optional(), blocks: z.array(z.unknown()).optional() })

/** Slack's word for what is wrong with a message, by its published limits. */
function payloadError(payload: unknown): string | undefined {
  const parsed = payloadSchema.safeParse(payload)
  if (!parsed.success) return 'invalid_payload'
  const { text, blocks = [] } = parsed.data
  if (!text && blocks.length === 0) return 'no_text'
  return z.array(blockSchema).max(50).safeParse(blocks).success ? undefined : 'invalid_blocks'
}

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
      const error = payloadError(payload)
      if (error) return c.text(error, 400)
      if (messages.push({ path: c.req.path, receivedAt: new Date().toISOString(), payload }) > KEPT_MESSAGES)
        messages.shift()
      return c.text('ok')
    })
    .notFound((c) => c.text('no_service', 404))
  const listening = await serveApp(app)
  return { ...listening, messagesUrl: `${listening.url}/messages`, messages }
}
