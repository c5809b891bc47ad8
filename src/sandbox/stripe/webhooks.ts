import Stripe from 'stripe'
import { z } from 'zod'
import { type AccountData, type Outcome, type StripeEvent, stripeId } from './objects'

const ORDINARY_TIMEOUT_MS = 20_000

const answerSchema = z.object({ approved: z.boolean(), amount: z.int().positive().optional() })

export interface Delivery {
  /** 0 where no answer came. */
  status: number
  body: unknown
  ms: number
  version?: string
  hasTimedOut?: boolean
}

function parseBody(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}

/** An account's two endpoints, and its settings for them. */
export class Webhooks {
  /** Where both endpoints post. */
  url: string | undefined
  /** What becomes of a card whose request gets no good answer in time. */
  fallback: 'approve' | 'decline' = 'decline'
  timeoutMs = 2000
  asksInRealTime = true
  /** The outcome of the next request, whatever is answered. */
  overrule: Outcome | undefined
  /** While set, ordinary events wait for `take`. */
  holding = false
  /** To the real-time requests, oldest first. */
  readonly answers: Delivery[] = []
  private readonly held: StripeEvent[] = []
  private readonly inFlight = new Set<Promise<unknown>>()

  constructor(
    private readonly data: AccountData,
    private readonly nowSeconds: () => number,
  ) {}

  get realTimeSecret(): string {
    return this.data.realTimeSecret
  }

  get ordinarySecret(): string {
    return this.data.ordinarySecret
  }

  get events(): StripeEvent[] {
    return this.data.events
  }

  /** By the machine's clock, which is the one that a receiver checks it against. */
  sign(
    payload: string,
    { secret = this.ordinarySecret, timestamp }: { secret?: string; timestamp?: number } = {},
  ): string {
    return Stripe.webhooks.generateTestHeaderString({ payload, secret, timestamp })
  }

  /** Posts an event to the endpoint of its kind, once. */
  async deliver(event: StripeEvent): Promise<Delivery> {
    const isRealTime = event.type === 'issuing_authorization.request'
    const body = JSON.stringify(event, null, 2)
    const signature = this.sign(body, { secret: isRealTime ? this.realTimeSecret : this.ordinarySecret })
    const headers = { 'content-type': 'application/json; charset=utf-8', 'stripe-signature': signature }
    const signal = AbortSignal.timeout(isRealTime ? this.timeoutMs : ORDINARY_TIMEOUT_MS)
    const start = performance.now()
    try {
      const response = await fetch(this.url ?? '', { method: 'POST', body, headers, signal, redirect: 'manual' })
      const version = response.headers.get('stripe-version') ?? undefined
      return { status: response.status, body: parseBody(await response.text()), version, ms: performance.now() - start }
    } catch {
      return { status: 0, body: undefined, hasTimedOut: signal.aborted, ms: performance.now() - start }
    }
  }

  /** The events that were held back, for the caller to deliver or drop. */
  take(): StripeEvent[] {
    return this.held.splice(0)
  }

  async idle(): Promise<void> {
    await Promise.all(this.inFlight)
  }

  /** Records an ordinary event, and sends it unless it is held back. */
  async emit(type: StripeEvent['type'], object: object): Promise<void> {
    const event = this.record(type, object)
    if (this.holding) return void this.held.push(event)
    const delivery = this.deliver(event)
    this.inFlight.add(delivery)
    await delivery
    this.inFlight.delete(delivery)
  }

  /** The real-time request about an authorization. */
  async ask(authorization: object): Promise<Outcome & { amount?: number }> {
    const { overrule } = this
    this.overrule = undefined
    if (!this.asksInRealTime) return overrule ?? { approved: true, reason: 'card_active' }
    const delivery = await this.deliver(this.record('issuing_authorization.request', authorization))
    this.answers.push(delivery)
    if (overrule) return overrule
    const { data: answer } = answerSchema.safeParse(delivery.body)
    if (answer && delivery.status === 200 && delivery.version)
      return { ...answer, reason: answer.approved ? 'webhook_approved' : 'webhook_declined' }
    return { approved: this.fallback === 'approve', reason: delivery.hasTimedOut ? 'webhook_timeout' : 'webhook_error' }
  }

  private record(type: StripeEvent['type'], object: object): StripeEvent {
    const { livemode, events } = this.data
    const event: StripeEvent = {
      id: stripeId('evt'),
      object: 'event',
      api_version: Stripe.API_VERSION,
      created: this.nowSeconds(),
      livemode,
      type,
      data: { object: structuredClone(object) },
    }
    events.push(event)
    return event
  }
}
