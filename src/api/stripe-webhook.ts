import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import type Stripe from 'stripe'
import { z } from 'zod'
import { isFault } from '@/core/errors'
import { MAX_API_REQUEST_BYTES } from '@/core/limits'
import { countDecision, metricsOf } from '@/features/metrics/metrics'
import type { Services } from '@/ledger/services'
import { sourceAddressOf } from '@/platform/source-address'
import { heldSince, throttled } from '@/platform/turns'
import { answerRequest, type Reply, TIMED_OUT } from '@/rails/card/answer-request'
import { createDeadlines, type Deadline } from '@/rails/card/deadline'
import { eventSchema, type StripeEvent } from '@/rails/card/schemas'
import { findSigner, isTimely, seemsForged } from '@/rails/card/signature'
import { takeCardEvent } from '@/rails/card/take-event'
import { takeRefundEvent } from '@/rails/refund/take-refund-event'
import { noteEvent, REAL_TIME_EVENT } from '@/rails/stripe/events'

export const STRIPE_WEBHOOK_PATH = '/api/webhooks/stripe/'

/** The Stripe package's API version, as the type checks. Loading the package to read it would delay a card's answer. */
const API_VERSION: Stripe.LatestApiVersion = '2026-12-16.endive'
/** Extra time to check a signature after the deadline, which a sender can run out by holding back the body. */
const CHECK_GRACE_MS = 100

interface Answer {
  status: number
  body: object
  headers?: Record<string, string>
}

const errorAnswer = (status: number, error: string): Answer => ({ status, body: { error } })

const BAD_SIGNATURE = errorAnswer(
  400,
  "The signature is not from one of this organization's secrets, or not of this time.",
)
const TOO_LARGE = errorAnswer(413, `The request is over the limit of ${MAX_API_REQUEST_BYTES / 1024} KB.`)

/** Serves both of an organization's endpoints in Stripe: the real-time one and the ordinary one. */
export function createStripeWebhookHandler(services: Services): RequestListener {
  const startDeadline = createDeadlines()
  return (request, response) => {
    const deadline = startDeadline(heldSince.get(request))
    void handle(services, request, deadline, (answer) => send(response, answer))
      .catch((err: unknown) => {
        services.log.error({ err }, 'An event of Stripe was not booked')
        if (isFault(err) && err.kind === 'invalid') return errorAnswer(400, err.message)
        return errorAnswer(503, 'The event could not be booked. Send it again.')
      })
      .then((answer) => send(response, answer))
      .finally(deadline.cancel)
  }
}

function send(response: ServerResponse, { status, body, headers }: Answer): void {
  if (response.headersSent) return
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body))
}

function toAnswer(reply: Reply): Answer {
  return { status: 200, body: reply, headers: { 'stripe-version': API_VERSION } }
}

/** The rest of a body that is too large is read and dropped. Closing could reset the connection before the answer is read. */
async function readBody(request: IncomingMessage, sendEarly: (answer: Answer) => void): Promise<Buffer | Answer> {
  const chunks: Buffer[] = []
  let bytes = 0
  try {
    for await (const chunk of throttled(request)) {
      bytes += chunk.length
      if (Math.max(bytes, Number(request.headers['content-length'] ?? 0)) > MAX_API_REQUEST_BYTES) sendEarly(TOO_LARGE)
      else chunks.push(chunk)
    }
  } catch {
    return errorAnswer(400, 'The body was cut short.')
  }
  return bytes > MAX_API_REQUEST_BYTES ? TOO_LARGE : Buffer.concat(chunks)
}

const thinEventSchema = z.object({ object: z.literal('v2.core.event') })

function readEvent(body: Buffer): StripeEvent | 'thin' | undefined {
  try {
    const json: unknown = JSON.parse(body.toString())
    return eventSchema.safeParse(json).data ?? (thinEventSchema.safeParse(json).success ? 'thin' : undefined)
  } catch {
    return undefined
  }
}

async function handle(
  services: Services,
  request: IncomingMessage,
  deadline: Deadline,
  sendEarly: (answer: Answer) => void,
): Promise<Answer> {
  const reading = readBody(request, sendEarly)
  const organizationId = /^[\w-]{1,64}(?=\/?(?:\?|$))/.exec(request.url?.slice(STRIPE_WEBHOOK_PATH.length) ?? '')?.[0]
  if (!organizationId) return errorAnswer(404, "The address must end in an organization's id.")
  if (request.method !== 'POST') return { ...errorAnswer(405, 'Only POST is served here.'), headers: { allow: 'POST' } }
  const startedAt = performance.now()
  const signed = { signature: String(request.headers['stripe-signature']), arrivedAtMs: Date.now() }
  const sourceAddress = sourceAddressOf(request, services.settings.trustedProxies)

  // A body that is late may be a card authorization, so decline in time. An ordinary event is still booked on arrival.
  if (!(await Promise.race([reading, deadline.passed])))
    sendEarly(isTimely(signed) ? toAnswer(TIMED_OUT) : BAD_SIGNATURE)
  const body = await reading
  if (!Buffer.isBuffer(body)) return body

  const delivery = { organizationId, body, ...signed }
  const finding = findSigner(services, delivery)
  const givenUp = deadline.passed.then(() => sleep(CHECK_GRACE_MS, undefined))
  const checked = await Promise.race([finding.then((signer) => ({ signer })), givenUp]).catch(() => undefined)
  // The body is parsed unverified only if the database is unreachable, since a card authorization must still be declined.
  if (checked ? !checked.signer : seemsForged(services, delivery)) return BAD_SIGNATURE
  const event = readEvent(body)
  if (event === 'thin' && checked?.signer) noteEvent(services, checked.signer, 'thin_event')
  if (event === 'thin') return errorAnswer(400, 'This is a thin event. The endpoint must send snapshot events.')
  if (!event) return errorAnswer(400, 'The body is not an event of Stripe.')

  const isGenuine = async (): Promise<boolean> => {
    const signer = await finding.catch(() => findSigner(services, delivery))
    if (signer) noteEvent(services, signer, event.type === REAL_TIME_EVENT ? 'realTime' : 'ordinary')
    return signer !== undefined
  }
  if (event.type !== REAL_TIME_EVENT)
    return (await isGenuine()) ? takeOrdinary(services, organizationId, event) : BAD_SIGNATURE
  const reply = await answerRequest(services, { organizationId, sourceAddress, event, deadline, isGenuine })
  if (reply === 'forged') return BAD_SIGNATURE
  countReply(services, reply, startedAt)
  return toAnswer(reply)
}

function countReply(services: Services, { approved, metadata }: Reply, startedAt: number): void {
  const declined = metadata.budgetbrake_approval_id ? 'step_up' : 'deny'
  countDecision(services, 'card', approved ? 'allow' : declined, startedAt)
  if (metadata.budgetbrake_reasons === TIMED_OUT.metadata.budgetbrake_reasons)
    metricsOf(services)?.count({ kind: 'deadlineMiss' })
}

/** Stripe resends an event until it gets a 200, so answer 200 only after the event is booked. */
async function takeOrdinary(services: Services, organizationId: string, event: StripeEvent): Promise<Answer> {
  if (event.type.startsWith('refund.')) await takeRefundEvent(services, organizationId, event.object)
  else await takeCardEvent(services, organizationId, event)
  return { status: 200, body: { received: true } }
}
