import type Stripe from 'stripe'
import type { z } from 'zod'
import { fault } from '@/core/errors'
import { describeIssues } from '@/core/schemas'
import type { Services } from '@/ledger/services'
import { stripeClient } from '../stripe/client'
import { requireStripeConnection } from '../stripe/connection'
import { authorizationSchema, type StripeEvent, transactionSchema } from './schemas'
import { takeAuthorization, takeTransaction } from './take-news'

function read<Schema extends z.ZodType>(schema: Schema, { object }: StripeEvent): z.output<Schema> {
  const parsed = schema.safeParse(object)
  if (parsed.success) return parsed.data
  throw fault('invalid', 'invalid_request', `The event's object cannot be read. ${describeIssues(parsed.error)}`)
}

/** Books an ordinary event, if it is about a card's money. */
export async function takeCardEvent(services: Services, organizationId: string, event: StripeEvent): Promise<void> {
  const stripe = async (): Promise<Stripe> =>
    stripeClient(services.settings, await requireStripeConnection(services, organizationId))
  const source = { services, organizationId, money: event.money, stripe }
  if (event.type.startsWith('issuing_authorization.')) await takeAuthorization(source, read(authorizationSchema, event))
  if (event.type.startsWith('issuing_transaction.')) await takeTransaction(source, read(transactionSchema, event))
}
