import { z } from 'zod'
import type { StripeAccount } from './account'
import { type Endpoint, endpoint } from './endpoint'
import type { Asked, Authorization } from './objects'
import { cents, merchantParam } from './params'
import { find, StripeApiError } from './errors'
import { addTransaction } from './transactions'

const HELPERS = 'POST /v1/test_helpers/issuing/authorizations'
const FUEL_PUMP = { code: '5542', asksCents: 100, holdsCents: 10_000 }

const controllable = z.stringbool().default(false)

/** At the rate of its first request. */
function inBothCurrencies(
  { request_history: [first], currency, merchant_currency }: Authorization,
  amount: number,
): Asked {
  const rate = first ? first.merchant_amount / first.amount : 1
  return { amount, currency, merchant_amount: Math.round(amount * rate), merchant_currency }
}

/** Puts one request to the real-time endpoint, and adds its outcome to the authorization. */
async function decide(
  account: StripeAccount,
  held: Authorization,
  asked: Asked,
  isControllable: boolean,
): Promise<void> {
  const pending_request = { ...asked, is_amount_controllable: isControllable }
  const { amount: named, ...outcome } =
    held.card.status === 'active'
      ? await account.webhooks.ask({ ...held, pending_request })
      : { approved: false, reason: 'card_inactive', amount: undefined }
  const isPump = held.merchant_data.category_code === FUEL_PUMP.code && asked.amount === FUEL_PUMP.asksCents
  const most = isPump && outcome.approved ? FUEL_PUMP.holdsCents : asked.amount
  const amount = isControllable && named && outcome.approved ? Math.min(named, most) : most
  const merchant_amount = Math.round((asked.merchant_amount * amount) / asked.amount)
  const isFirst = held.request_history.length === 0
  held.request_history.push({ ...asked, amount, merchant_amount, ...outcome, created: account.nowSeconds() })
  // A declined authorization keeps the amount that it asked for. A declined increment leaves the hold as it was.
  if (outcome.approved || isFirst) {
    held.amount += amount
    held.merchant_amount += merchant_amount
  }
  if (isFirst) Object.assign(held, { approved: outcome.approved, status: outcome.approved ? 'pending' : 'closed' })
}

const createParams = z.object({
  card: z.string(),
  amount: cents,
  merchant_amount: cents.optional(),
  merchant_currency: z.string().optional(),
  is_amount_controllable: controllable,
  merchant_data: merchantParam,
})

async function create(account: StripeAccount, params: z.output<typeof createParams>): Promise<Authorization> {
  const card = find(account.data.cards, params.card, 400)
  const { amount, merchant_amount = amount, merchant_currency = card.currency, merchant_data } = params
  const asked = { amount, currency: card.currency, merchant_amount, merchant_currency }
  const authorization: Authorization = {
    ...account.stamp('iauth'),
    ...asked,
    object: 'issuing.authorization',
    amount: 0,
    merchant_amount: 0,
    approved: false,
    status: 'pending',
    card,
    merchant_data,
    metadata: {},
    pending_request: null,
    request_history: [],
    transactions: [],
  }
  await decide(account, authorization, asked, params.is_amount_controllable)
  account.data.authorizations.push(authorization)
  await account.webhooks.emit('issuing_authorization.created', authorization)
  return authorization
}

/** A helper that changes an authorization, which must be pending unless it is a capture. */
function change<Params>(
  action: 'increment' | 'capture' | 'reverse' | 'expire',
  schema: z.ZodType<Params>,
  apply: (account: StripeAccount, authorization: Authorization, params: Params) => unknown,
): Endpoint {
  return endpoint(`${HELPERS}/:id/${action}`, 'test_helpers', schema, async (account, params, id) => {
    const authorization = find(account.data.authorizations, id)
    if (action !== 'capture' && authorization.status !== 'pending')
      throw new StripeApiError(`This authorization is ${authorization.status}, and no longer pending.`)
    await apply(account, authorization, params)
    await account.webhooks.emit('issuing_authorization.updated', authorization)
    return authorization
  })
}

const capturedOf = ({ transactions }: Authorization): number =>
  transactions.reduce((total, { type, amount }) => (type === 'capture' ? total - amount : total), 0)

const incrementParams = z.object({ increment_amount: cents, is_amount_controllable: controllable })
const captureParams = z.object({ capture_amount: cents.optional(), close_authorization: z.stringbool().default(true) })

export const AUTHORIZATION_HELPERS: Endpoint[] = [
  endpoint(HELPERS, 'test_helpers', createParams, create),
  change('increment', incrementParams, (account, held, params) =>
    decide(account, held, inBothCurrencies(held, params.increment_amount), params.is_amount_controllable),
  ),
  // Nothing blocks a capture: not its amount, an expiry or a decline.
  change('capture', captureParams, (account, held, params) => {
    const amount = params.capture_amount ?? held.amount - capturedOf(held)
    if (amount <= 0) throw new StripeApiError('Nothing is left to capture. Give a capture_amount.')
    const { id: authorization, card, merchant_data } = held
    const movement = { type: 'capture' as const, card: card.id, authorization, merchant_data }
    const transaction = addTransaction(account, { ...movement, ...inBothCurrencies(held, -amount) })
    if (params.close_authorization) held.status = 'closed'
    return account.webhooks.emit('issuing_transaction.created', transaction)
  }),
  change('reverse', z.object({ reverse_amount: cents.optional() }), (_account, held, params) => {
    const left = held.amount - capturedOf(held)
    const { reverse_amount = left } = params
    if (reverse_amount > left || left <= 0) throw new StripeApiError('The reversal is greater than what is held.')
    Object.assign(held, inBothCurrencies(held, held.amount - reverse_amount))
    if (reverse_amount === left) held.status = held.amount === 0 ? 'reversed' : 'closed'
  }),
  change('expire', z.object({}), (_account, held) => (held.status = 'expired')),
]
