import type { HttpBindings } from '@hono/node-server'
import { type Context, Hono } from 'hono'
import qs from 'qs'
import { addMs, toUnixSeconds } from '@/core/time'
import { type Listening, serveApp } from '../listen'
import { newAccountData, StripeAccount } from './account'
import { API_ENDPOINTS } from './api-endpoints'
import { AUTHORIZATION_HELPERS } from './authorizations'
import type { Endpoint } from './endpoint'
import { takeFault } from './faults'
import type { AccountData, Answer } from './objects'
import { perform } from './perform'
import { errorAnswer, Refusal } from './refusal'
import { TRANSACTION_HELPERS } from './transactions'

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
    .onError((error) => respond(error instanceof Refusal ? error.answer : errorAnswer(500, error.message)))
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
