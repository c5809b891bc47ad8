import { z } from 'zod'
import type { StripeAccount } from './account'
import { type Endpoint, endpoint } from './endpoint'
import type { Transaction } from './objects'
import { cents, merchantParam } from './params'
import { find, StripeApiError } from './errors'

type Movement = Omit<Transaction, 'id' | 'object' | 'created' | 'livemode'>

/** A capture's amount is negative, and a refund's is positive. */
export function addTransaction(account: StripeAccount, movement: Movement): Transaction {
  const transaction: Transaction = { ...movement, ...account.stamp('ipi'), object: 'issuing.transaction' }
  const { transactions, authorizations } = account.data
  transactions.push(transaction)
  if (movement.authorization) find(authorizations, movement.authorization).transactions.push(transaction)
  return transaction
}

async function announce(account: StripeAccount, movement: Movement): Promise<Transaction> {
  const transaction = addTransaction(account, movement)
  await account.webhooks.emit('issuing_transaction.created', transaction)
  return transaction
}

const unlinkedParams = z.object({
  card: z.string(),
  amount: cents,
  currency: z.string().optional(),
  merchant_data: merchantParam,
})

/** Money that moves with no authorization. */
function unlinked(path: string, type: 'capture' | 'refund'): Endpoint {
  return endpoint(
    `POST /v1/test_helpers/issuing/transactions/${path}`,
    'test_helpers',
    unlinkedParams,
    (account, params) => {
      const { id: card, currency } = find(account.data.cards, params.card, 400)
      const amount = type === 'capture' ? -params.amount : params.amount
      const amounts = { amount, currency, merchant_amount: amount, merchant_currency: params.currency ?? currency }
      return announce(account, { type, card, authorization: null, merchant_data: params.merchant_data, ...amounts })
    },
  )
}

export const TRANSACTION_HELPERS: Endpoint[] = [
  unlinked('create_force_capture', 'capture'),
  unlinked('create_unlinked_refund', 'refund'),
  endpoint(
    'POST /v1/test_helpers/issuing/transactions/:id/refund',
    'test_helpers',
    z.object({ refund_amount: cents.optional() }),
    (account, { refund_amount }, id) => {
      const capture = find(account.data.transactions, id)
      if (capture.type !== 'capture') throw new StripeApiError('Only a capture can be refunded.')
      const amount = refund_amount ?? -capture.amount
      const merchant_amount = Math.round((amount * capture.merchant_amount) / capture.amount)
      return announce(account, { ...capture, type: 'refund', amount, merchant_amount })
    },
  ),
]
