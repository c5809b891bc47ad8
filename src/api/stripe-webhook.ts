import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http'
import readRawBody from 'raw-body'
import { isFault } from '@/core/errors'
import { MAX_API_REQUEST_BYTES } from '@/core/limits'
import { metricsOf } from '@/features/metrics/metrics'
import type { Services } from '@/ledger/services'
import { sourceAddressOf } from '@/platform/source-address'
import { answerRequest, type Reply, TIMED_OUT } from '@/rails/card/answer-request'
import { type Deadline, startDeadline } from '@/rails/card/deadline'
import { eventSchema, type StripeEvent } from '@/rails/card/schemas'
import { type Delivery, isGenuine, isTimely, seemsForged } from '@/rails/card/signature'
import { takeCardEvent } from '@/rails/card/take-card-event'
import { takeRefundEvent } from '@/rails/refund/take-refund-event'
import { loadStripe } from '@/rails/stripe/client'
import { noteSignedEvent, REAL_TIME_EVENT } from '@/rails/stripe/events'

export const STRIPE_WEBHOOK_PATH = '/api/webhooks/stripe/'

interface Answer {
  status: number
  body: object
  headers?: Record<string, string>
}

const refusal = (status: number, error: string): Answer => ({ status, body: { error } })

const BAD_SIGNATURE = refusal(400, "The signature is not from one of this organization's secrets, or not of this time.")

/** Serves both of an organization's endpoints in Stripe: the real-time one and the ordinary one. */
export function createStripeWebhookHandler(services: Services): RequestListener {
  return (request, response) => {
    const deadline = startDeadline()
    void handle(services, request, deadline, (answer) => send(response, answer))
      .catch((err: unknown) => {
        services.log.error({ err }, 'An event of Stripe was not booked')
        if (isFault(err) && err.kind === 'invalid') return refusal(400, err.message)
        return refusal(503, 'The event could not be booked. Send it again.')
      })
      .then((answer) => send(response, answer))
      .finally(deadline.cancel)
  }
}

function send(response: ServerResponse, { status, body, headers }: Answer): void {
  if (response.headersSent) return
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body))
}

async function toAnswer(reply: Reply): Promise<Answer> {
  return { status: 200, body: reply, headers: { 'stripe-version': (await loadStripe()).API_VERSION } }
}

async function readBody(request: IncomingMessage): Promise<Buffer | Answer> {
  try {
    return await readRawBody(request, { limit: MAX_API_REQUEST_BYTES, length: request.headers['content-length'] })
  } catch (error) {
    // The rest is read and dropped. Closing instead could reset the connection before the client reads the answer.
    request.resume()
    if ((error as readRawBody.RawBodyError).status !== 413) return refusal(400, 'The body was cut short.')
    return refusal(413, `The request is over the limit of ${MAX_API_REQUEST_BYTES / 1024} KB.`)
  }
}

function readEvent(body: Buffer): StripeEvent | undefined {
  try {
    return eventSchema.parse(JSON.parse(body.toString()))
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
  const organizationId = /^[\w-]{1,64}(?=\/?(?:\?|$))/.exec(request.url?.slice(STRIPE_WEBHOOK_PATH.length) ?? '')?.[0]
  if (!organizationId) return refusal(404, "The address must end in an organization's id.")
  if (request.method !== 'POST') return { ...refusal(405, 'Only POST is served here.'), headers: { allow: 'POST' } }
  const startedAt = performance.now()
  const signed = { signature: String(request.headers['stripe-signature']), arrivedAtMs: Date.now() }
  const sourceAddress = sourceAddressOf(request, services.settings.trustedProxies)

  const reading = readBody(request)
  // Until the body is there, it may be a card that waits. If it is an ordinary event, that is still booked when it comes.
  if (!(await Promise.race([reading, deadline.passed])))
    sendEarly(isTimely(signed) ? await toAnswer(TIMED_OUT) : BAD_SIGNATURE)
  const body = await reading
  if (!Buffer.isBuffer(body)) return body
  if (!isTimely(signed)) return BAD_SIGNATURE
  const event = readEvent(body)
  if (!event) return refusal(400, 'The body is not an event of Stripe.')

  const delivery = { organizationId, body, ...signed }
  if (event.type !== REAL_TIME_EVENT) return takeOrdinary(services, delivery, event)
  const asking = { organizationId, sourceAddress, event, deadline, isGenuine: () => admit(services, delivery, event) }
  const reply = await answerRequest(services, asking)
  const isForged = reply === 'forged' || (reply === TIMED_OUT && (await seemsForged(services, delivery)))
  if (isForged) return BAD_SIGNATURE
  countReply(services, reply, startedAt)
  return toAnswer(reply)
}

function countReply(services: Services, { approved, metadata }: Reply, startedAt: number): void {
  const metrics = metricsOf(services)
  const declined = metadata.budgetbrake_approval_id ? 'step_up' : 'deny'
  metrics?.countDecision('card', approved ? 'allow' : declined, startedAt)
  if (metadata.budgetbrake_reasons === TIMED_OUT.metadata.budgetbrake_reasons) metrics?.countDeadlineMiss()
}

async function admit(services: Services, delivery: Delivery, { type }: StripeEvent): Promise<boolean> {
  if (!(await isGenuine(services, delivery))) return false
  noteSignedEvent(services, delivery.organizationId, type)
  return true
}

/** Stripe sends an event again until it gets a 200, so that comes only once it is booked. */
async function takeOrdinary(services: Services, delivery: Delivery, event: StripeEvent): Promise<Answer> {
  if (!(await admit(services, delivery, event))) return BAD_SIGNATURE
  if (event.type.startsWith('refund.')) await takeRefundEvent(services, delivery.organizationId, event.object)
  else await takeCardEvent(services, delivery.organizationId, event)
  return { status: 200, body: { received: true } }
}
