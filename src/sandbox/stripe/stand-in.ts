import type { HttpBindings } from '@hono/node-server'
import { type Context, Hono } from 'hono'
import qs from 'qs'
import { z } from 'zod'
import { addMs, DAY_MS, SECOND_MS, toUnixSeconds } from '@/core/time'
import { type Listening, serveApp } from '../listen'
import { type KeyUse, newAccountData, StripeAccount } from './account'
import { AUTHORIZATION_HELPERS } from './authorizations'
import { type Endpoint, endpoint, type Work } from './endpoint'
import { errorAnswer, find, StripeApiError } from './errors'
import { type Fault, takeFault } from './faults'
import type { AccountData, Answer } from './objects'
import { listParams, pageOf } from './params'
import { refundParams } from './refunds'
import { TRANSACTION_HELPERS } from './transactions'

type Filter<Item> = (item: Item) => string | null

/** A resource's list, with the parameters that filter it, and its read by id. */
function readable<Item extends { id: string; created: number }>(
  path: string,
  permission: Endpoint['permission'],
  itemsOf: (data: AccountData) => Item[],
  filters: Record<string, Filter<Item>> = {},
): Endpoint[] {
  const isKnown = (name: string): boolean => name in listParams.shape || name in filters
  const schema = listParams.loose().refine((params) => Object.keys(params).every(isKnown), 'Received unknown parameter')
  return [
    endpoint(`GET /v1/${path}`, permission, schema, ({ data }, params) =>
      pageOf(itemsOf(data), params, (item) =>
        Object.entries(filters).every(
          ([name, of]) => params[name] === undefined || [params[name]].flat().includes(of(item)),
        ),
      ),
    ),
    endpoint(`GET /v1/${path}/:id`, permission, z.strictObject({}), ({ data }, _params, id) => find(itemsOf(data), id)),
  ]
}

const expandParams = z.strictObject({ expand: z.array(z.literal('latest_charge')).optional() })

/** The API itself, without the test helpers. */
const API_ENDPOINTS: Endpoint[] = [
  ...readable('issuing/cards', 'issuing_card_read', ({ cards }) => cards, { status: ({ status }) => status }),
  ...readable('issuing/authorizations', 'issuing_authorization_read', ({ authorizations }) => authorizations, {
    card: ({ card }) => card.id,
    status: ({ status }) => status,
  }),
  ...readable('issuing/transactions', 'issuing_transaction_read', ({ transactions }) => transactions, {
    card: ({ card }) => card,
    type: ({ type }) => type,
  }),
  ...readable('events', 'event_read', ({ events }) => events, { type: ({ type }) => type, types: ({ type }) => type }),
  ...readable('charges', 'charge_write', ({ charges }) => charges, {
    payment_intent: (charge) => charge.payment_intent,
  }),
  ...readable('refunds', 'charge_write', ({ refunds }) => refunds, {
    charge: ({ charge }) => charge,
    payment_intent: (refund) => refund.payment_intent,
  }),
  endpoint('POST /v1/refunds', 'charge_write', refundParams, ({ refunds }, params) => refunds.request(params)),
  endpoint('GET /v1/payment_intents', 'payment_intent_read', listParams, ({ data }, params) =>
    pageOf(data.paymentIntents, params),
  ),
  endpoint('GET /v1/payment_intents/:id', 'payment_intent_read', expandParams, ({ data }, { expand }, id) => {
    const intent = find(data.paymentIntents, id)
    return expand && intent.latest_charge
      ? { ...intent, latest_charge: find(data.charges, intent.latest_charge) }
      : intent
  }),
]

const KEY_LIFE_SECONDS = DAY_MS / SECOND_MS
const MAX_KEY_CHARACTERS = 255

async function answerOf(work: Work): Promise<Answer> {
  try {
    return { status: 200, body: structuredClone(await work()) }
  } catch (error) {
    if (error instanceof StripeApiError) return error.answer
    throw error
  }
}

interface Attempt {
  /** Its path and parameters. */
  request: string
  idempotencyKey: string | undefined
  work: Work
  fault: Fault | undefined
}

function repeat({ request, answer }: KeyUse, attempt: Attempt): Answer & { isReplay?: boolean } {
  if (request !== attempt.request)
    return errorAnswer(400, 'This key was first used with other parameters.', { type: 'idempotency_error' })
  if (answer) return { ...answer, isReplay: true }
  return errorAnswer(409, 'Another request with this key is in progress.', { code: 'idempotency_key_in_use' })
}

/** Does a valid request's work, at most once for each idempotency key in 24 hours. */
async function perform(account: StripeAccount, attempt: Attempt): Promise<Answer & { isReplay?: boolean }> {
  const { request, idempotencyKey: key, work, fault } = attempt
  if (key && key.length > MAX_KEY_CHARACTERS) return errorAnswer(400, 'The idempotency key is too long.')
  const failure = fault?.status && {
    ...errorAnswer(fault.status, 'Something went wrong.'),
    ...(fault.body && { body: fault.body }),
  }
  const earlier = key && account.keyUses.get(key)
  if (earlier && account.nowSeconds() - earlier.atSeconds < KEY_LIFE_SECONDS) return failure || repeat(earlier, attempt)

  const use: KeyUse = { request, atSeconds: account.nowSeconds() }
  if (key) account.keyUses.set(key, use)
  const effect = failure || fault?.reset ? (fault?.effect ?? 'none') : 'done'
  if (effect === 'later') account.refunds.postponed.push(() => answerOf(work))
  const result = effect === 'done' ? await answerOf(work) : undefined
  // Only a 500 comes from the work itself. A 429, or a gateway's 502, stores nothing of its own.
  use.answer = failure && failure.status === 500 ? failure : result
  if (key && !use.answer) account.keyUses.delete(key)
  return failure || (result ?? errorAnswer(500, 'The connection was cut.'))
}

const KEPT_REQUESTS = 10_000

export interface StripeStandIn extends Listening {
  /** Moves the time of new objects, and the age of idempotency keys. */
  clock: { aheadMs: number }
  /** A new account, or one that goes on from the `data` of an earlier one. */
  addAccount(options?: { livemode?: boolean; data?: AccountData }): StripeAccount
}

function respond({ status, body, isReplay }: Answer & { isReplay?: boolean }): Response {
  return Response.json(body, { status, headers: isReplay ? { 'idempotent-replayed': 'true' } : {} })
}

/** Stripe's SDK sends a bearer token, and its examples for curl a user name. */
function keyOf(authorization = ''): string {
  const [scheme, value = ''] = authorization.split(' ')
  return scheme === 'Basic' ? Buffer.from(value, 'base64').toString().replace(/:$/, '') : value
}

async function serve(accounts: StripeAccount[], endpoint: Endpoint, { req, env }: Context): Promise<Answer> {
  const key = keyOf(req.header('authorization'))
  const account = accounts.find(({ data }) => data.secretKey === key || Object.hasOwn(data.keys, key))
  if (!account) return errorAnswer(401, `Invalid API Key provided: ${key.slice(0, 8)}****${key.slice(-4)}`)
  const { method, path } = req
  const idempotencyKey = method === 'POST' ? req.header('idempotency-key') : undefined
  if (account.requests.push({ method, path, idempotencyKey }) > KEPT_REQUESTS) account.requests.shift()
  if (key !== account.secretKey && !account.data.keys[key]?.includes(endpoint.permission))
    return errorAnswer(403, `The provided key does not have the required permission: ${endpoint.permission}`)

  const text = method === 'POST' ? await req.text() : new URL(req.url).search.slice(1)
  const work = endpoint.prepare(account, qs.parse(text), req.param('id') ?? '')
  const fault = takeFault(account.faults, `${method} ${path}`)
  await fault?.before?.()
  const request = `${path} ${text.split('&').sort().join('&')}`
  const answer = await perform(account, { request, idempotencyKey, work, fault })
  await fault?.after?.()
  if (fault?.reset) (env as HttpBindings).incoming.socket.destroy()
  return answer
}

/** As much of Stripe's API as cards and refunds need. The key of a request chooses its account. */
export async function startStripe(): Promise<StripeStandIn> {
  const accounts: StripeAccount[] = []
  const clock = { aheadMs: 0 }
  const app = new Hono()
    .notFound(({ req }) => respond(errorAnswer(404, `Unrecognized request URL (${req.method}: ${req.path}).`)))
    .onError((error) => respond(error instanceof StripeApiError ? error.answer : errorAnswer(500, error.message)))
  for (const endpoint of [...API_ENDPOINTS, ...AUTHORIZATION_HELPERS, ...TRANSACTION_HELPERS])
    app.on(endpoint.method, endpoint.path, async (context) => respond(await serve(accounts, endpoint, context)))

  return {
    ...(await serveApp(app)),
    clock,
    addAccount({ livemode = false, data = newAccountData(livemode) } = {}) {
      const account = new StripeAccount(data, () => toUnixSeconds(addMs(new Date(), clock.aheadMs)))
      accounts.push(account)
      return account
    },
  }
}
